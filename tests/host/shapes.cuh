// Kernels for loops_test.cpp, which runs each as loops over threads and as it is written. Those
// whose names start with "whole_" must not be split. Each thread may write four ints, and there is
// an int of dynamic shared memory for each. `in` has 8192 values, and `n` cuts a block short.
#include <cooperative_groups.h>

#include <initializer_list>

#define KERNEL(name) __global__ void name(const int* in, int* out, int n)
#define RANK (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z))
#define THREADS (blockDim.x * blockDim.y * blockDim.z)
#define BLOCK (blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z))
#define ID (BLOCK * THREADS + RANK)

KERNEL(guarded_rows) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const int width = gridDim.x * blockDim.x - 3;
  if (x >= width || y == 1 || blockIdx.z + threadIdx.z > 0) return;
  out[y * width + x] += in[x] * y + blockDim.x;
}

__device__ int clamped(int i, int count) { return i < 0 ? 0 : i < count ? i : count - 1; }
__device__ int sample(const int* in, int i, int count) { return in[clamped(i, count)]; }

KERNEL(clamps) {
  const int i = ID;
  int sum = sample(in, i - 2, n) + in[min(i + 1, n)] + in[i == 7 ? 0 : i == 9 ? 11 : i];
  for (int k = -1; k <= 1; ++k) sum = 3 * sum + sample(in, i + 40 * k, n);
  out[i] = sum;
}

KERNEL(wrapping_indices) {
  const unsigned char narrow = threadIdx.x + 250;
  const unsigned around = threadIdx.x - 5;
  const int rounded = threadIdx.x + 16777210.0f;
  out[ID] =
      in[narrow] + in[around + 5] + (around > 9) + rounded % 64 + in[(short)(around + 32760) & 63];
}

struct Bounds {
  int low;
  float high;
};

KERNEL(steady_conditions) {
  const int centred = int(threadIdx.x) - 9, i = ID;
  const Bounds bounds = {3, 20.5f};
  const unsigned char narrow = threadIdx.x + 245;
  const bool is_early = threadIdx.x - 4 < 7ul;
  if (centred < 12u) out[4 * i] += in[i];
  if (narrow >= 3 && !(narrow == 250)) out[4 * i + 1] += in[narrow];
  if (is_early || 30 < centred) out[4 * i + 2] += in[max(min(centred, 40), 0)];
  if (centred != 5 && centred < 20.5f) out[4 * i + 3] += in[int(i + bounds.high) + bounds.low];
}

KERNEL(grid_stride) {
  if (blockIdx.y + blockIdx.z + threadIdx.y + threadIdx.z > 0) return;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    out[i] += in[i] + 1;
  }
}

KERNEL(nobody_divides) {
  const int zero = n - n * (in[0] >= 0), i = ID;
  if (i > n * 1000) out[i] = in[1 << 30] + 7 / zero;
  if (threadIdx.x == 3) return;
  const int share = 100 / (int(threadIdx.x) - 3);
  if (share < 0) return;
  out[i] = share;
  if (in[i] >= 0) return;
  for (int k = 0; k != 1; k += 2) out[0] = n / zero;
}

KERNEL(tree) {
  extern __shared__ int sums[];
  unsigned t = RANK;
  sums[t] = ID < n ? in[ID] : 0;
  __syncthreads();
  for (unsigned s = 1; s < THREADS; s <<= 1) {
    if (t % (2 * s) == 0 && t + s < THREADS) sums[t] += sums[t + s];
    __syncthreads();
  }
  if (t == 0) out[BLOCK] = sums[0];
}

KERNEL(early_returns) {
  __shared__ int s[1024];
  const int t = RANK;
  s[t] = 0;
  if (t % 7 == 3) return;
  for (int round = 0; round < 5; ++round) {
    s[t] += in[ID + round];
    __syncthreads();
    out[ID] += s[(t + 1) % THREADS] + __syncthreads_count(t & 1);
    if (in[ID + round] % 4 == 0) return;
  }
  while (__syncthreads_or(1)) {
    if (++out[ID] % 5 == 0) return;
  }
}

KERNEL(jumps) {
  extern __shared__ int s[];
  int t = RANK, value = in[ID], step = 0;
  do {
    ++step;
    if (step == 2) continue;
    s[t] = value;
    __syncthreads();
    for (int k = 0; k < 9; ++k) {
      if (k == value % 3) continue;
      if (k > value % 8) break;
      switch (k) {
        case 1:
          value += 5;
          break;
        case 2:
          continue;
        default:
          value ^= s[(t + k) % THREADS];
      }
    }
    __syncthreads();
    if (in[BLOCK] % 3 + 3 == step)
      break;
    else if (BLOCK & 1) {
      s[t] = value;
      __syncthreads();
      value = s[THREADS - 1 - t];
      __syncthreads();
    }
  } while (step < 6);
  out[ID] = value;
}

KERNEL(uniform_counters) {
  extern __shared__ int s[];
  const int t = RANK;
  int stride = 1, rounds = 0, own = 0;
  const int before = t + stride;
  const int* from = in;
  for (int left = THREADS; left > 1; left = (left + 1) / 2, from += 3) {
    const int partner = (t + stride) % THREADS;
    stride *= 2;
    s[t] = from[t];
    __syncthreads();
    own += s[partner] + stride;
    if (t < left) ++rounds;
    __syncthreads();
  }
  out[ID] = own + 1000 * rounds + before;
}

struct Pair {
  int first, rest[2];
  __device__ void add(int value) { first += value; }
};
struct View {
  const int& seen;
};
__device__ void bump(int& value) { ++value; }

KERNEL(aggregates) {
  extern __shared__ int s[];
  int grid[2][3] = {{1, 2, 3}}, list[] = {n, int(RANK)}, taken = 4, lent = RANK;
  const int index = RANK + 1, weights[2] = {3, 5};
  Pair pair{in[ID], {1, 2}}, copy = pair;
  int *pointer = &taken, *inner = copy.rest, *second = list + 1;
  int &alias = grid[1][RANK % 3], &own = s[RANK];
  const View view{index};
  auto half = make_float2(RANK, 0.5f);
  own = lent;
  __syncthreads();
  *pointer += s[0] + RANK, alias = 9, inner[1] += *second;
  pair.add(weights[n & 1]);
  bump(lent);
  decltype(lent) later = lent;
  ++later;
  __syncthreads();
  out[4 * ID] = *pointer + own + view.seen + grid[1][1] + grid[0][2];
  out[4 * ID + 1] = pair.first + inner[1] + int(half.x * half.y);
  out[4 * ID + 2] = 100 * lent + later;
}

KERNEL(register_tile) {
  extern __shared__ int s[];
  int sums[2][2] = {};
  for (int start = 0; start < 3; ++start) {
    s[RANK] = in[ID + start];
    __syncthreads();
    for (int i = 0; i < 2; ++i)
      for (int j = 0; j < 2; ++j) sums[i][j] += s[(RANK + i) % THREADS] * (j + start);
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i) out[4 * ID + i] = sums[i / 2][i % 2];
}

__device__ int offset = 11;
__device__ int rank_by_itself() { return RANK; }

KERNEL(shadows) {
  extern __shared__ int s[];
  const int t = RANK, twice = 2 * t + offset;
  out += BLOCK * THREADS;
  n -= t;
  {
    const int t = THREADS - 1 - rank_by_itself(), offset = 1;
    s[t] = twice + offset;
    __syncthreads();
    for (int t = 0; t < 2; ++t) {
      int n = t + twice;
      __syncthreads();
      out[RANK] += n;
    }
  }
  out[t] += s[t] + n + offset;
}

template <class T>
__device__ T warp_sum(T value) {
  for (int step = warpSize / 2; step > 0; step /= 2) value += __shfl_down_sync(~0u, value, step);
  return value;
}

__device__ int block_sum(int value) {
  static __shared__ int sums[32], calls;
  const int lane = RANK % 32, warp = RANK / 32;
  if (RANK == 0 && value == -1) calls = 0;
  value = warp_sum(value);
  __syncthreads();
  if (lane == 0) sums[warp] = value;
  __syncthreads();
  value = RANK < (THREADS + 31) / 32 ? sums[lane] : 0;
  if (warp == 0) value = warp_sum(value);
  if (RANK == 0) value += ++calls;
  return value;
}

KERNEL(callees) {
  const int value = block_sum(-1);
  out[ID] = value + 2 * block_sum(in[ID]) + int(warp_sum<double>(0.5));
}

template <unsigned Lanes>
__device__ void finish(volatile int* s, unsigned t, int& result) {
  if (Lanes >= 16) s[t] += s[t + 8];
  if (Lanes >= 8) s[t] += s[t + 4];
  result = s[0];
}

namespace space {

template <class T, int Items>
__global__ void templated(const T* in, T* out, int n) {
  __shared__ T s[1024];
  using Sum = T;
  Sum sum = 0;
  for (int i = 0; i < Items; ++i) sum += in[ID + i];
  s[RANK] = sum;
  if constexpr (Items > 2) __syncthreads();
  out[ID] = s[THREADS - 1 - RANK] + n;
}

}  // namespace space

KERNEL(lockstep) {
  __shared__ int s[1024 + 8];
  s[RANK + 8] = in[ID];
  if (RANK == 0)
    for (int i = 0; i < 8; ++i) s[i] = i;
  __syncthreads();
  int result = 0;
  if (RANK < 32 && THREADS >= 32) finish<16>(s, RANK, result);
  out[ID] = result;
}

KERNEL(votes) {
  const unsigned t = RANK, all = ~0u;
  int value = in[ID];
  out += 4 * ID;
  __syncthreads();
  out[0] = __shfl_sync(all, value, 3, 8) + __shfl_up(value, 2) + __shfl_xor_sync(all, t, 5);
  if (value % 3 == 0) out[1] = __activemask() ^ __all(value % 2);
  __syncthreads();
  out[2] = __ballot_sync(t % 2 ? 0xaaaaaaaa : 0x55555555, value & 4) + __uni_sync(all, t < 40);
  while (__any(value > 20)) value /= 2, ++out[3];
  out[3] += 100 * __syncthreads_and(value < 20);
}

KERNEL(locked) {
  __shared__ int lock, total;
  if (RANK == 0) lock = total = 0;
  __syncthreads();
  while (atomicCAS(&lock, 0, 1) != 0) {
  }
  const int seen = total;
  for (int k = 0; k < 2; ++k) total = seen + in[ID] + k;
  atomicExch(&lock, 0);
  __syncthreads();
  out[ID] = total;
}

typedef int Triple[3];
struct Hidden {
  Triple values;
};
struct Cursor {
  int values[8], *at;
  __device__ Cursor(int value) : values{value, 2 * value}, at(values + 1) {}
};
struct Watcher {
  const int* seen;
  __device__ Watcher(const int& value) : seen(&value) {}
};
using Observer = Watcher;

KERNEL(hidden_addresses) {
  int a = in[ID], b = in[ID + 1], c = in[ID + 2], d = in[ID + 3];
  Hidden hidden = {{a, b, c}};
  Cursor cursor = Cursor(a);
  int *either = &(a & 1 ? a : b), *inner = hidden.values, &stepped = *&c;
  const Observer observer(d);
  __syncthreads();
  out[4 * ID] = *either + stepped;
  out[4 * ID + 1] = inner[1];
  out[4 * ID + 2] = *cursor.at + *observer.seen;
}

using Lent = const int&;
__device__ const int* address_of(Lent value) { return &value; }
__device__ const int* address_in(Watcher watcher) { return watcher.seen; }

KERNEL(converted_addresses) {
  int a = in[ID], b = in[ID + 1], c = in[ID + 2], d, e = in[ID + 4];
  const int *first = address_of(a), *second = address_in(b), *third = &(d = in[ID + 3]);
  int& stepped = ++e;
  Watcher watcher(n);
  watcher = c;
  __syncthreads();
  out[4 * ID] = *first + 3 * *second;
  out[4 * ID + 1] = *third + 3 * *watcher.seen + stepped;
}

__device__ int last_rank() { return THREADS - 1; }

template <int (*Given)()>
__global__ void function_pointers(const int* in, int* out, int n) {
  auto chosen = n > 0 ? rank_by_itself : last_rank;
  __syncthreads();
  out[4 * ID] = chosen() + 1;
  __syncthreads();
  out[4 * ID + 1] = Given();
}

__device__ int divided_up(int a, int b) { return (a + b - 1) / b; }

KERNEL(nobody_calls) {
  const int t = threadIdx.x;
  if (in[ID] >= 0 && t == 2) return;
  const int share = divided_up(100, t - 2);
  if (ID > 1000 * n) {
    const int never = divided_up(n, n / (n + 1));
    out[ID] = in[never];
  }
  out[ID] += share;
}

KERNEL(tickets) {
  __shared__ int next, turn, total;
  if (RANK == 0) next = turn = total = 0;
  __syncthreads();
  const int ticket = atomicAdd(&next, 1);
  while (atomicAdd(&turn, 0) != ticket) {
  }
  const int seen = total;
  total = seen + in[ID];
  atomicAdd(&turn, 1);
  __syncthreads();
  out[ID] = total;
}

KERNEL(scan_in_place) {
  __shared__ int buffers[2][1024], bins[16];
  int *from = buffers[0], *to = buffers[1], *same = out;
  const int t = RANK;
  for (int i = t; i < 16; i += THREADS) bins[i] = 0;
  out[ID] = in[ID];
  from[t] = same[ID];
  for (int step = 1; step < THREADS; step *= 2) {
    __syncthreads();
    to[t] = t >= step ? from[t] + from[t - step] : from[t];
    int* old = from;
    from = to;
    to = old;
  }
  __syncthreads();
  atomicAdd(&bins[from[t] & 15], 1);
  __syncthreads();
  same[ID] += from[t] + bins[t & 15];
}

KERNEL(called_lambda) {
  extern __shared__ int s[];
  [&] {
    s[RANK] = in[ID];
    __syncthreads();
    out[ID] = s[THREADS - 1 - RANK];
  }();
}

KERNEL(bound_index) {
  const uint3& index = threadIdx;
  __syncthreads();
  out[ID] = 1 + index.x;
}

KERNEL(global_index) {
  __syncthreads();
  out[ID] = 1 + ::threadIdx.x;
}

KERNEL(whole_divergent_barrier) {
  extern __shared__ int s[];
  if (RANK > 0) {
    __syncthreads();
    out[ID] = s[0];
  } else {
    s[0] = in[BLOCK];
    __syncthreads();
  }
}

KERNEL(whole_divergent_break) {
  for (int k = 0; k < 4; ++k) {
    if (in[ID] % 4 == k) break;
    out[ID] += __syncthreads_count(1);
  }
}

KERNEL(whole_crossed_shuffles) {
  if (RANK % 2)
    out[ID] = __shfl_xor_sync(~0u, in[ID], 1);
  else
    out[ID] = -__shfl_xor_sync(~0u, n, 1);
}

KERNEL(skipped_wait) { out[ID] = RANK % 32 < 4 && __activemask() == 15; }

KERNEL(lambda) {
  int value = RANK;
  const auto grow = [&] { value += n; };
  __syncthreads();
  grow();
  out[ID] = value;
}

__device__ int counted(int value) { return __syncthreads_count(value); }
__device__ int counted(float) { return -1; }

KERNEL(overloaded_callee) { out[ID] = counted(in[ID] & 1) + counted(1.0f); }

// A function with a built-in's name, which reads memory.
__device__ int max(const int* row, int count) {
  int most = row[0];
  for (int j = 1; j < count; ++j) most = row[j] > most ? row[j] : most;
  return most;
}
using Target = int*;
__device__ int exchanged(Target to, int value) {
  const int old = *to;
  *to = value;
  return old;
}
template <class Pointer>
__device__ int stepped(Pointer to) {
  return ++*to;
}
template <class T>
struct Box {
  T value;
};
__device__ void fill(Box<const int*>& box, const int* from) { box.value = from; }
__device__ void sneak(const int& value) { const_cast<int&>(value) += 1; }

KERNEL(effects_by_type) {
  int* row = out + 4 * ID;
  for (int j = 0; j < 4; ++j) row[j] = in[ID + j];
  const int most = max(row, 4), old = exchanged(row + 1, 7), next = stepped(row + 2);
  int count = 0;
  Box<const int*> box{in};
  sneak(count);
  fill(box, in + ID);
  __syncthreads();
  for (int j = 0; j < 4; ++j) row[j] -= most + old + next;
  __syncthreads();
  if (ID < n and count == 1) row[0] += most + old + next + *box.value;
}

template <class Step>
__device__ void repeat(int count, Step&& step) {
  for (int k = 0; k < count; ++k) step(k);
}

class Exchange {
 public:
  __device__ explicit Exchange(int* cells) : cells_(cells) {}
  __device__ int reversed(int value) {
    cells_[RANK] = value;
    __syncthreads();
    value = cells_[THREADS - 1 - RANK] + ++calls_;
    __syncthreads();
    return value;
  }

 private:
  int *cells_, calls_ = 0;
};

namespace elsewhere {
__device__ int offset = 3;
__device__ int first_even(const int* values, int count) {
  __syncthreads();
  for (int k = 0; k < count; ++k) {
    switch (values[k] % 4) {
      case 0:
        return k + offset;
      case 2:
        return -k;
    }
  }
  return 99;
}
}  // namespace elsewhere

KERNEL(modern) {
  extern __shared__ int s[];
  enum Side { left = 2, right };
  struct Sum {
    int total = 1;
    union {
      unsigned bits;
      float real;
    };
    __device__ Sum(int first) : bits(first) {}
    __device__ Sum& operator+=(int value) {
      total += value + bits % right;
      return *this;
    }
  } sum(in[ID]);
  Exchange exchange(s);
  int values[3] = {in[ID], in[ID + 1], left};
  for (int& value : values) value = exchange.reversed(value);
  for (const int lanes : {4, 2, 1}) sum += __shfl_xor_sync(~0u, values[0], lanes);
  const auto twice = [factor = 2](auto value) { return factor * value; };
  repeat(n % 3 + 1, [&, n](int k) {
    sum += twice(values[k]) + n;
    __syncthreads();
  });
  const auto [low, high] = make_int2(sum.total, int(twice(1.5f)));
  if (const int found = elsewhere::first_even(in + ID, 3); found != 99) out[4 * ID] = found;
  out[4 * ID + 1] = low + high;
}

KERNEL(grouped) {
  namespace cg = cooperative_groups;
  extern __shared__ int s[];
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
  s[block.thread_rank()] = cg::reduce(tile, in[ID], cg::plus<int>());
  cg::sync(block);
  out[4 * ID] = s[block.size() - 1 - block.thread_rank()] + tile.meta_group_rank();
  out[4 * ID + 1] = cg::inclusive_scan(tile, in[ID]) + tile.ballot(in[ID] & 1);
  __barrier_sync(0);
  out[4 * ID + 2] = tile.shfl(make_int3(1, 2, ID), 0).z;
}
