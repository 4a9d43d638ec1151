// Sets *differs unless two arrays surely agree. It compiles as CUDA, HIP and OpenCL C.

#ifdef __OPENCL_VERSION__
#define KERNEL __kernel
#define HELPER
#define GLOBAL __global
#define FIRST get_global_id(0)
#define STRIDE get_global_size(0)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HAS_DOUBLE
#endif
#else
#define KERNEL extern "C" __global__
#define HELPER __device__
#define GLOBAL
#define FIRST (blockIdx.x * blockDim.x + threadIdx.x)
#define STRIDE (gridDim.x * blockDim.x)
#define HAS_DOUBLE
#endif

// A NaN or an infinity fails this, and so must have the same bits.
#define CLOSE(type, i)                                                  \
  (fabs(((GLOBAL const type*)got)[i] - ((GLOBAL const type*)want)[i]) < \
   absolute + relative * fabs(((GLOBAL const type*)want)[i]))

// The value of a finite half or bfloat16, which differ only in how many bits their fractions have.
HELPER float widen(int bits, int fraction) {
  const int exponent = (bits & 0x7fff) >> fraction;
  const int digits = (bits & ((1 << fraction) - 1)) + (exponent != 0 ? 1 << fraction : 0);
  const int bias = 0x3fff >> fraction;
  return ldexp((float)(bits >> 15 ? -digits : digits),
               exponent + (exponent == 0) - bias - fraction);
}

HELPER int are_close(int got, int want, int fraction, float relative, float absolute) {
  const int infinity = 0x7fff >> fraction << fraction;
  if ((got & infinity) == infinity || (want & infinity) == infinity) return got == want;
  const float wanted = widen(want, fraction);
  return got == want || fabs(widen(got, fraction) - wanted) < absolute + relative * fabs(wanted);
}

// `fraction` is the bits in a floating-point element's fraction, or 0 if only equal bits agree.
KERNEL void agree(GLOBAL const unsigned* got, unsigned long skip, GLOBAL const unsigned* want,
                  unsigned long words, int fraction, float relative, float absolute,
                  GLOBAL int* differs) {
  got += skip;
  for (unsigned long i = FIRST; i < words; i += STRIDE) {
    if (got[i] == want[i] || (fraction == 23 && CLOSE(float, i))) continue;
    if ((fraction == 7 || fraction == 10) &&
        are_close(got[i] & 0xffff, want[i] & 0xffff, fraction, relative, absolute) &&
        are_close(got[i] >> 16, want[i] >> 16, fraction, relative, absolute))
      continue;
#ifdef HAS_DOUBLE
    if (fraction == 52 && CLOSE(double, i / 2)) continue;
#endif
    *differs = 1;
    return;
  }
}
