// Comes before every HIP source: HIP's kernel language in CUDA's terms. AMD's built-ins are left
// undeclared, so a source that needs them does not compile.
#include <ktune/cuda_prelude.h>
#include <ktune/hip_names.h>
// CUDA 13 deprecates double4 and its kin, which HIP has as they are.
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1444
#include <ktune/hip_vectors.h>
#pragma nv_diagnostic pop

#define __HIPCC__ 1
#ifdef __CUDACC_RTC__
#define __HIPCC_RTC__ 1
#endif
#define __HIP_DEVICE_COMPILE__ 1
#define __HIP_PLATFORM_NVIDIA__ 1

typedef unsigned char uchar;

// HIP's forms name no lanes. Taking the whole warp makes its lanes meet first, as those of a
// wavefront always do; __activemask() would let lanes that have drifted apart miss each other.
#define __shfl(...) __shfl_sync(~0U, __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(~0U, __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(~0U, __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(~0U, __VA_ARGS__)
#define __ballot(...) ((unsigned long long)__ballot_sync(~0U, __VA_ARGS__))
#define __ballot64 __ballot

// Only renamed, because libcu++ has types of these names.
#define __any __ktune_any
#define __all __ktune_all
__device__ inline int __any(int predicate) { return __any_sync(~0U, predicate); }
__device__ inline int __all(int predicate) { return __all_sync(~0U, predicate); }

__device__ inline unsigned __lane_id() {
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

#ifdef __CUDACC_RTC__
__device__ inline void abort() { __trap(); }
#endif
