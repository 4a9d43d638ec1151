// <math.h>. Both compilers have the functions built in, but not the constants or the names in std.
#ifndef __KTUNE_MATH
#define __KTUNE_MATH

// NVRTC has no __builtin_inf, and its older releases cannot make such values constants at all.
#ifdef __has_builtin
#if __has_builtin(__builtin_bit_cast)
#define __KTUNE_FLOAT_WITH(bits) __builtin_bit_cast(float, bits)
#define __KTUNE_CONSTANT_BITS constexpr
#endif
#endif
#ifndef __KTUNE_FLOAT_WITH
#define __KTUNE_FLOAT_WITH(bits) __int_as_float(bits)
#define __KTUNE_CONSTANT_BITS
#endif
#define __KTUNE_INFINITY __KTUNE_FLOAT_WITH(0x7f800000)
#define __KTUNE_NAN __KTUNE_FLOAT_WITH(0x7fc00000)

#ifndef INFINITY
#define INFINITY __KTUNE_INFINITY
#endif
#ifndef NAN
#define NAN __KTUNE_NAN
#endif
#define HUGE_VALF __KTUNE_INFINITY
#define HUGE_VAL ((double)__KTUNE_INFINITY)

#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

#define __KTUNE_USING(name) \
  using ::name;             \
  using ::name##f;
namespace std {
using ::abs;
using ::isfinite;
using ::isinf;
using ::isnan;
using ::signbit;
// clang-format off
__KTUNE_USING(acos) __KTUNE_USING(acosh) __KTUNE_USING(asin) __KTUNE_USING(asinh)
__KTUNE_USING(atan) __KTUNE_USING(atan2) __KTUNE_USING(atanh) __KTUNE_USING(cbrt)
__KTUNE_USING(ceil) __KTUNE_USING(copysign) __KTUNE_USING(cos) __KTUNE_USING(cosh)
__KTUNE_USING(erf) __KTUNE_USING(erfc) __KTUNE_USING(exp) __KTUNE_USING(exp2)
__KTUNE_USING(expm1) __KTUNE_USING(fabs) __KTUNE_USING(fdim) __KTUNE_USING(floor)
__KTUNE_USING(fma) __KTUNE_USING(fmax) __KTUNE_USING(fmin) __KTUNE_USING(fmod)
__KTUNE_USING(frexp) __KTUNE_USING(hypot) __KTUNE_USING(ilogb) __KTUNE_USING(ldexp)
__KTUNE_USING(lgamma) __KTUNE_USING(llrint) __KTUNE_USING(llround) __KTUNE_USING(log)
__KTUNE_USING(log10) __KTUNE_USING(log1p) __KTUNE_USING(log2) __KTUNE_USING(logb)
__KTUNE_USING(lrint) __KTUNE_USING(lround) __KTUNE_USING(modf) __KTUNE_USING(nearbyint)
__KTUNE_USING(nextafter) __KTUNE_USING(pow) __KTUNE_USING(remainder) __KTUNE_USING(remquo)
__KTUNE_USING(rint) __KTUNE_USING(round) __KTUNE_USING(scalbn) __KTUNE_USING(sin)
__KTUNE_USING(sinh) __KTUNE_USING(sqrt) __KTUNE_USING(tan) __KTUNE_USING(tanh)
__KTUNE_USING(tgamma) __KTUNE_USING(trunc)
// clang-format on
}  // namespace std
#undef __KTUNE_USING

#endif
