// Comes before every source: what <hip/hip_runtime.h> has and some releases of hiprtc lack.
#include <ktune/hip_names.h>

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__ 1
#endif

// CUDA overloads these for float. As templates, they give way where a release of HIP does too.
template <class = void>
__device__ inline void sincos(float x, float* sine, float* cosine) {
  sincosf(x, sine, cosine);
}
template <class = void>
__device__ inline void sincospi(float x, float* sine, float* cosine) {
  sincospif(x, sine, cosine);
}
