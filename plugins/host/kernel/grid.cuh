// Thread indices, barriers, and the loop that runs a block's threads.
#pragma once

#include "entry.cuh"
#include "vectors.cuh"

// An OS thread runs one block at a time, so what belongs to a block is thread-local. These are
// static so that the compiler knows that no store through a kernel's pointers changes them.
static __thread uint3 threadIdx, blockIdx;
static __thread dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace __ktune {

static __thread const Runtime* runtime;
/// Whether the current thread has waited for others. Optimised away in kernels that never do.
static __thread bool waited;

/// Whether the kernel runs as loops over threads, where no thread can be made to wait.
static __thread bool is_split;

template <class Reference>
static inline Reference dynamic_shared() {
  return *static_cast<typename Referent<Reference>::Type*>(runtime->dynamic_shared);
}

static inline unsigned thread_rank() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

/// Calls a service that lets the block's other threads run. They overwrite threadIdx.
template <class Service, class Value>
__attribute__((always_inline)) static inline auto wait(Service service, Value value) {
  const uint3 self = threadIdx;
  const unsigned rank = thread_rank();
  __asm__ __volatile__("" ::: "memory");
  const auto result = service(runtime->scheduler, rank, value);
  __asm__ __volatile__("" ::: "memory");
  threadIdx = self;
  waited = true;
  return result;
}

[[noreturn]] static inline void fail(const char* message) {
  runtime->fail(runtime->scheduler, message);
  __builtin_unreachable();
}

/// Also makes the thread's first use of thread-local storage. Before glibc 2.40 that may
/// overwrite vector registers, and here none is live. The store is volatile, or it would be
/// removed from a module whose kernels never need the runtime.
static void attach(const Runtime* services) {
  *const_cast<const Runtime* volatile*>(&runtime) = services;
}

template <auto Kernel>
__attribute__((flatten)) static void run_threads(void* const* arguments, const Work* work) {
  ArgumentsOf<Kernel> given(arguments);
  const Extent begin = work->begin, end = work->end;
  gridDim = {work->grid.x, work->grid.y, work->grid.z};
  blockDim = {work->block.x, work->block.y, work->block.z};
  blockIdx = {work->block_index.x, work->block_index.y, work->block_index.z};
  waited = is_split = false;
  for (unsigned z = begin.z; z < end.z; ++z) {
    for (unsigned y = begin.y; y < end.y; ++y) {
      for (unsigned x = begin.x; x < end.x; ++x) {
        threadIdx.x = x;
        threadIdx.y = y;
        threadIdx.z = z;
        given.template call<Kernel>();
        if (waited) return;
      }
    }
  }
}

template <auto Kernel>
static constexpr Entry __kernel() {
  using Given = ArgumentsOf<Kernel>;
  return {attach, run_threads<Kernel>, Given::count, Given::sizes};
}

template <class T>
constexpr Variable variable(const char* name, T& value) {
  return {name, const_cast<void*>(static_cast<volatile void*>(__builtin_addressof(value))),
          sizeof value};
}
template <class T>
constexpr Variable variable(const char* name, const T& value) {
  return {name, nullptr, sizeof value};
}

}  // namespace __ktune

static inline int __syncthreads_count(int predicate) {
  return __ktune::wait(__ktune::runtime->barrier, predicate != 0);
}
static inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
static inline int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }
static inline void __syncthreads() { __syncthreads_count(0); }
static inline void __barrier_sync(unsigned) { __syncthreads(); }

inline void __threadfence_block() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_system() { __threadfence(); }
