// Comes before every source: what <hip/hip_runtime.h> has and some releases of hiprtc lack.
#include <ktune/hip_names.h>

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__ 1
#endif
