// Work-items that cooperate.
// clang-format off

int sum_over_group(local int* sums, int value) {
  const size_t id = get_local_id(0);
  sums[id] = value;
  for (size_t step = get_local_size(0) / 2; step > 0; step >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < step) sums[id] += sums[id + step];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return sums[0];
}

// Each item gets its group's sum, plus what the item opposite it put in three other arrays.
kernel __attribute__((reqd_work_group_size(32, 1, 1)))
void arrays(local char* bytes, global const int* in, local int sums[], __local int4* restrict wide,
            global int* out) {
  local int copied[32], odd[16];
  const int id = get_local_id(0), opposite = 31 - id;
  event_t copy = async_work_group_copy(copied, in + get_group_id(0) * 32, 32, 0);
  copy = async_work_group_strided_copy(odd, in + 1, 16, 2, copy);
  wait_group_events(1, &copy);
  bytes[id] = id;
  wide[id] = (int4)(1000 * id);
  const int sum = sum_over_group(sums, in[get_global_id(0)]);
  out[get_global_id(0)] = sum + bytes[opposite] + wide[opposite].w + copied[opposite] + (size_t)wide % 16 +
                          odd[id / 2] - (id | 1);
}

kernel void atomics(volatile global int* totals, global uint* bits) {
  local int count;
  const int id = get_global_id(0);
  if (get_local_id(0) == 0) count = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&count);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) == 0) atomic_add(totals, count);
  atomic_sub(totals + 1, 2);
  atomic_min(totals + 2, 5 - id);
  atomic_max(totals + 3, id - 5);
  atomic_dec(totals + 4);
  for (int seen = 0, old; (old = atomic_cmpxchg(totals + 5, seen, seen + 3)) != seen;) seen = old;
  atomic_xchg((global float*)totals + 6, 1.0f);
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  atomic_or(bits, 1u << id % 8);
  atomic_max(bits + 1, 0x80000000u * (id == 3));
}

kernel void indices(global uint* out, uint first) {
  size_t at = 0;
  for (uint axis = 3; axis-- > first;) at = at * get_global_size(axis) + get_global_id(axis);
  out[at] = get_group_id(1) * 1000 + get_local_id(2) * 100 + get_num_groups(first) * 10 +
            get_local_size(first + 1) + get_global_offset(0);
}
