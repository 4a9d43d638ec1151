// Sets *differs unless two arrays surely agree. It compiles as CUDA, HIP and OpenCL C.

#ifdef __OPENCL_VERSION__
#define KERNEL __kernel
#define GLOBAL __global
#define FIRST get_global_id(0)
#define STRIDE get_global_size(0)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HAS_DOUBLE
#endif
#else
#define KERNEL extern "C" __global__
#define GLOBAL
#define FIRST (blockIdx.x * blockDim.x + threadIdx.x)
#define STRIDE (gridDim.x * blockDim.x)
#define HAS_DOUBLE
#endif

// A NaN or an infinity fails this, and so must have the same bits.
#define CLOSE(type, i)                                                  \
  (fabs(((GLOBAL const type*)got)[i] - ((GLOBAL const type*)want)[i]) < \
   absolute + relative * fabs(((GLOBAL const type*)want)[i]))

// `width` is the words in a floating-point element, or 0 if only equal bits agree.
KERNEL void agree(GLOBAL const unsigned* got, unsigned long skip, GLOBAL const unsigned* want,
                  unsigned long words, int width, float relative, float absolute,
                  GLOBAL int* differs) {
  got += skip;
  for (unsigned long i = FIRST; i < words; i += STRIDE) {
    if (got[i] == want[i] || (width == 1 && CLOSE(float, i))) continue;
#ifdef HAS_DOUBLE
    if (width == 2 && CLOSE(double, i / 2)) continue;
#endif
    *differs = 1;
    return;
  }
}
