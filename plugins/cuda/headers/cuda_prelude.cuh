// Comes before every CUDA source: what nvcc's own headers bring along, and NVRTC lacks.
#include <limits.h>
#include <math.h>
#include <stddef.h>

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

// For sources that are built in half precision, which would otherwise need the toolkit's headers.
#define __KTUNE_HALF_INSTRUCTIONS
__device__ inline unsigned short __ktune_half_bits(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
__device__ inline float __ktune_half_value(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

// Programmatic dependent launch. As templates, these give way to a source's or a release's own.
#ifdef __CUDACC_RTC__
template <class = void>
__device__ inline void cudaGridDependencySynchronize() {
  asm volatile("griddepcontrol.wait;" ::: "memory");
}
template <class = void>
__device__ inline void cudaTriggerProgrammaticLaunchCompletion() {
  asm volatile("griddepcontrol.launch_dependents;");
}
#endif
