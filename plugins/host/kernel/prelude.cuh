// Comes before a CUDA or HIP source, and so before the user's macros. The front end does what these
// macros for CUDA's keywords cannot.
#pragma once

#include <stddef.h>

#include "atomics.cuh"
#include "intrinsics.cuh"
#include "loops.cuh"
#include "warp.cuh"

#define __global__
#define __host__
#define __device__
#define __constant__
#define __managed__
#define __shared__ thread_local
#define __launch_bounds__(...)
#define __grid_constant__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((__aligned__(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __ktune_alignas(...) __align__(__ktune_alignment<__VA_ARGS__>())
#define __maxnreg__(count)
#ifndef __clang__
#define __builtin_assume(condition) static_cast<void>(0)
#endif

template <class __Type>
constexpr size_t __ktune_alignment() {
  return alignof(__Type);
}
template <size_t __bytes>
constexpr size_t __ktune_alignment() {
  return __bytes;
}

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

extern "C" {
int printf(const char*, ...);
void* malloc(size_t) noexcept;
void free(void*) noexcept;
void* memcpy(void*, const void*, size_t) noexcept;
void* memset(void*, int, size_t) noexcept;

// The C library's assert calls this too. Its own would end the application.
inline __attribute__((noreturn, cold, noinline)) void __assert_fail(const char* condition,
                                                                    const char* file, unsigned line,
                                                                    const char*) noexcept {
  char message[512];
  __builtin_snprintf(message, sizeof message, "%s:%u: assertion `%s` failed in thread (%u, %u, %u)",
                     file, line, condition, threadIdx.x, threadIdx.y, threadIdx.z);
  __ktune::fail(message);
}
}

#ifndef __has_feature
#define __KTUNE_HAS_FEATURE(feature) 0
#else
#define __KTUNE_HAS_FEATURE __has_feature
#endif
#if defined(__SANITIZE_ADDRESS__) || __KTUNE_HAS_FEATURE(address_sanitizer)
// The compiler calls this for a subscript outside an array's declared bounds.
extern "C" __attribute__((used)) void __ubsan_handle_out_of_bounds(void* place, void*) {
  struct Place {
    const char* file;
    unsigned line;
  };
  const Place& at = *static_cast<Place*>(place);
  char message[512];
  __builtin_snprintf(message, sizeof message,
                     "%s:%u: a subscript is outside its array in thread (%u, %u, %u)", at.file,
                     at.line, threadIdx.x, threadIdx.y, threadIdx.z);
  __ktune::fail(message);
}
#endif

[[noreturn]] static inline void __trap() { __ktune::fail("the kernel called __trap"); }

// The user defines NDEBUG after this file, so assert looks for it where it is used.
#define __KTUNE_QUOTE(...) #__VA_ARGS__
#define __KTUNE_EXPANDED(...) __KTUNE_QUOTE(__VA_ARGS__)
#define assert(...)                                        \
  (__KTUNE_EXPANDED(NDEBUG)[0] != 'N' || bool(__VA_ARGS__) \
       ? void()                                            \
       : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, ""))

#ifdef __HIPCC__
#include <stdint.h>

#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipThreadIdx_x (threadIdx.x)
#define hipThreadIdx_y (threadIdx.y)
#define hipThreadIdx_z (threadIdx.z)
#define hipBlockIdx_x (blockIdx.x)
#define hipBlockIdx_y (blockIdx.y)
#define hipBlockIdx_z (blockIdx.z)
#define hipBlockDim_x (blockDim.x)
#define hipBlockDim_y (blockDim.y)
#define hipBlockDim_z (blockDim.z)
#define hipGridDim_x (gridDim.x)
#define hipGridDim_y (gridDim.y)
#define hipGridDim_z (gridDim.z)
#endif
