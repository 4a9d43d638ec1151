// Work-item functions, fences, copies by a whole group, and atomics.
// clang-format off

// Gives __KTUNE_CL_AXES
#define __KTUNE_CL_AXES(name, value, beyond) \
  __device__ inline unsigned long name(unsigned axis) { \
    return axis == 0 ? value.x : axis == 1 ? value.y : axis == 2 ? value.z : beyond; \
  }
__KTUNE_CL_AXES(get_local_id, threadIdx, 0)
__KTUNE_CL_AXES(get_local_size, blockDim, 1)
__KTUNE_CL_AXES(get_group_id, blockIdx, 0)
__KTUNE_CL_AXES(get_num_groups, gridDim, 1)

// Gives get_global_id get_global_size get_global_offset
__device__ inline unsigned long get_global_id(unsigned axis) { return get_group_id(axis) * get_local_size(axis) + get_local_id(axis); }
__device__ inline unsigned long get_global_size(unsigned axis) { return get_num_groups(axis) * get_local_size(axis); }
__device__ inline unsigned long get_global_offset(unsigned) { return 0; }

// Gives get_local_linear_id
__device__ inline unsigned long get_local_linear_id() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }

// Gives get_global_linear_id
__device__ inline unsigned long get_global_linear_id() {
  return (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
}

// Gives mem_fence
__device__ inline void mem_fence(unsigned flags) {
  if (flags & 2) __threadfence();
  else __threadfence_block();
}

// Gives prefetch
__device__ inline void prefetch(const void*, unsigned long) {}

// Gives async_work_group_copy
// Each thread copies its share at once, and wait_group_events is a barrier.
template <class T>
__device__ inline int async_work_group_copy(T* to, const T* from, unsigned long count, int event) {
  for (unsigned long i = get_local_linear_id(); i < count; i += blockDim.x * blockDim.y * blockDim.z) to[i] = from[i];
  return event;
}

// Gives async_work_group_strided_copy
template <bool gathers, class T>
__device__ inline int async_work_group_strided_copy(T* to, const T* from, unsigned long count, unsigned long stride, int event) {
  for (unsigned long i = get_local_linear_id(); i < count; i += blockDim.x * blockDim.y * blockDim.z)
    to[gathers ? i : i * stride] = from[gathers ? i * stride : i];
  return event;
}

// Gives __KTUNE_CL_ATOMIC Word_
// CUDA has every atomic function for unsigned types, and only some for the others.
template <class T> using Word_ = If<sizeof(T) == 4, unsigned, unsigned long long>;
#define __KTUNE_CL_ATOMIC(name, function, operand) \
  template <class T, class V> \
  __device__ inline T name(volatile T* address, V value) { \
    return T(::function((Word_<T>*)address, operand Word_<T>(T(value)))); \
  }
__KTUNE_CL_ATOMIC(atomic_add, atomicAdd, +)
__KTUNE_CL_ATOMIC(atomic_sub, atomicAdd, 0U -)
__KTUNE_CL_ATOMIC(atomic_and, atomicAnd, +)
__KTUNE_CL_ATOMIC(atomic_or, atomicOr, +)
__KTUNE_CL_ATOMIC(atomic_xor, atomicXor, +)

// Gives atomic_inc
template <class T> __device__ inline T atomic_inc(volatile T* address) { return atomic_add(address, 1); }

// Gives atomic_dec
template <class T> __device__ inline T atomic_dec(volatile T* address) { return atomic_sub(address, 1); }

// Gives atomic_xchg
template <class T, class V>
__device__ inline T atomic_xchg(volatile T* address, V value) {
  return bit_cast<T>(::atomicExch((Word_<T>*)address, bit_cast<Word_<T>>(T(value))));
}

// Gives atomic_cmpxchg
template <class T, class E, class V>
__device__ inline T atomic_cmpxchg(volatile T* address, E expected, V value) {
  return bit_cast<T>(::atomicCAS((Word_<T>*)address, bit_cast<Word_<T>>(T(expected)), bit_cast<Word_<T>>(T(value))));
}

// Gives __KTUNE_CL_EXTREME
#define __KTUNE_CL_EXTREME(name, function, beats) \
  template <class T, class V> \
  __device__ inline T name(volatile T* address, V value) { \
    if constexpr (sizeof(T) == 4) return ::function((T*)address, T(value)); \
    else for (T old = *address;;) { \
      const T seen = atomic_cmpxchg(address, old, T(value) beats old ? T(value) : old); \
      if (seen == old) return old; \
      old = seen; \
    } \
  }
__KTUNE_CL_EXTREME(atomic_min, atomicMin, <)
__KTUNE_CL_EXTREME(atomic_max, atomicMax, >)
