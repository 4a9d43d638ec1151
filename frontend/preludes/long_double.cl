// OpenCL's types and built-in functions for long double, which only a translation has.
// clang-format off

// Otherwise a declaration here would hide the built-ins of its name.
#include <opencl-c.h>
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef long double __ktune_long_double;

#define __KTUNE_VECTORS(F) F(2) F(3) F(4) F(8) F(16)
#define __KTUNE_WIDTHS(F) F() __KTUNE_VECTORS(F)
#define __KTUNE_WRITES __attribute__((overloadable))
#define __KTUNE_COMPUTES __attribute__((overloadable, const))

// Comparing two vectors gives lanes as wide as theirs.
#define __KTUNE_TYPES(N) \
  typedef long double __ktune_long_double##N __attribute__((ext_vector_type(N))); \
  typedef __int128 __ktune_mask##N __attribute__((ext_vector_type(N)));
__KTUNE_VECTORS(__KTUNE_TYPES)

#define __KTUNE_MATHS(T, Int, Long, Mask) \
  __KTUNE_COMPUTES T acos(T), acosh(T), acospi(T), asin(T), asinh(T), asinpi(T), atan(T), atanh(T), \
      atanpi(T), cbrt(T), ceil(T), cos(T), cosh(T), cospi(T), erf(T), erfc(T), exp(T), exp2(T), \
      exp10(T), expm1(T), fabs(T), floor(T), lgamma(T), log(T), log2(T), log10(T), log1p(T), \
      logb(T), rint(T), round(T), rsqrt(T), sin(T), sinh(T), sinpi(T), sqrt(T), tan(T), tanh(T), \
      tanpi(T), tgamma(T), trunc(T), degrees(T), radians(T), sign(T), normalize(T), \
      atan2(T, T), atan2pi(T, T), copysign(T, T), fdim(T, T), fmax(T, T), fmin(T, T), fmod(T, T), \
      hypot(T, T), maxmag(T, T), minmag(T, T), pow(T, T), powr(T, T), remainder(T, T), max(T, T), \
      min(T, T), step(T, T), fma(T, T, T), mad(T, T, T), clamp(T, T, T), mix(T, T, T), \
      smoothstep(T, T, T), ldexp(T, Int), pown(T, Int), rootn(T, Int), \
      select(T, T, Long), select(T, T, u##Long); \
  __KTUNE_COMPUTES Int ilogb(T); \
  __KTUNE_COMPUTES long double dot(T, T), length(T), distance(T, T); \
  __KTUNE_COMPUTES Mask isequal(T, T), isnotequal(T, T), isgreater(T, T), isgreaterequal(T, T), \
      isless(T, T), islessequal(T, T), islessgreater(T, T), isordered(T, T), isunordered(T, T), \
      isfinite(T), isinf(T), isnan(T), signbit(T); \
  __KTUNE_THROUGH(T, Int, private) __KTUNE_THROUGH(T, Int, local) __KTUNE_THROUGH(T, Int, global) \
  __KTUNE_WRITES event_t async_work_group_copy(local T*, const global T*, size_t, event_t), \
      async_work_group_copy(global T*, const local T*, size_t, event_t), \
      async_work_group_strided_copy(local T*, const global T*, size_t, size_t, event_t), \
      async_work_group_strided_copy(global T*, const local T*, size_t, size_t, event_t); \
  __KTUNE_WRITES void prefetch(const global T*, size_t);
#define __KTUNE_THROUGH(T, Int, space) \
  __KTUNE_WRITES T sincos(T, space T*), modf(T, space T*), frexp(T, space Int*), \
      lgamma_r(T, space Int*), remquo(T, T, space Int*);
__KTUNE_MATHS(long double, int, long, int)

#define __KTUNE_OF_VECTORS(N) __KTUNE_OF_VECTOR(__ktune_long_double##N, __ktune_mask##N, N)
#define __KTUNE_OF_VECTOR(T, Mask, N) \
  __KTUNE_MATHS(T, int##N, long##N, Mask) \
  __KTUNE_COMPUTES T fmax(T, long double), fmin(T, long double), max(T, long double), \
      min(T, long double), step(long double, T), clamp(T, long double, long double), \
      mix(T, T, long double), smoothstep(long double, long double, T), ldexp(T, int), \
      select(T, T, Mask); \
  __KTUNE_COMPUTES int any(Mask), all(Mask); \
  __KTUNE_SHUFFLES(T, 2) __KTUNE_SHUFFLES(T, 4) __KTUNE_SHUFFLES(T, 8) __KTUNE_SHUFFLES(T, 16) \
  __attribute__((overloadable, pure)) T vload##N(size_t, const constant long double*); \
  __KTUNE_TRANSFERS(T, N, private) __KTUNE_TRANSFERS(T, N, local) __KTUNE_TRANSFERS(T, N, global)
#define __KTUNE_SHUFFLES(T, N) \
  __KTUNE_COMPUTES __ktune_long_double##N shuffle(T, ulong##N), shuffle2(T, T, ulong##N);
#define __KTUNE_TRANSFERS(T, N, space) \
  __attribute__((overloadable, pure)) T vload##N(size_t, const space long double*); \
  __KTUNE_WRITES void vstore##N(T, size_t, space long double*), vstore_half##N(T, size_t, space half*);
__KTUNE_VECTORS(__KTUNE_OF_VECTORS)
__KTUNE_COMPUTES __ktune_long_double3 cross(__ktune_long_double3, __ktune_long_double3);
__KTUNE_COMPUTES __ktune_long_double4 cross(__ktune_long_double4, __ktune_long_double4);
__KTUNE_WRITES void vstore_half(long double, size_t, private half*),
    vstore_half(long double, size_t, local half*), vstore_half(long double, size_t, global half*);

#define __KTUNE_CONVERT(To, mode, From) \
  __KTUNE_COMPUTES To convert_##To##mode(From), convert_##To##mode##_rte(From), \
      convert_##To##mode##_rtz(From), convert_##To##mode##_rtp(From), convert_##To##mode##_rtn(From);
#define __KTUNE_REAL(T, Other) __KTUNE_CONVERT(T, , Other) __KTUNE_CONVERT(Other, , T)
#define __KTUNE_WHOLE(T, Other) __KTUNE_REAL(T, Other) __KTUNE_CONVERT(Other, _sat, T)
#define __KTUNE_CONVERSIONS(N) __KTUNE_CONVERSIONS_OF(__ktune_long_double##N, N)
#define __KTUNE_CONVERSIONS_OF(T, N) \
  __KTUNE_CONVERT(T, , T) __KTUNE_REAL(T, half##N) __KTUNE_REAL(T, float##N) __KTUNE_REAL(T, double##N) \
  __KTUNE_WHOLE(T, char##N) __KTUNE_WHOLE(T, uchar##N) __KTUNE_WHOLE(T, short##N) \
  __KTUNE_WHOLE(T, ushort##N) __KTUNE_WHOLE(T, int##N) __KTUNE_WHOLE(T, uint##N) \
  __KTUNE_WHOLE(T, long##N) __KTUNE_WHOLE(T, ulong##N)
__KTUNE_WIDTHS(__KTUNE_CONVERSIONS)
