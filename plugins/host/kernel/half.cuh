// __half as a storage type. Arithmetic is done in float and rounded to nearest after each step.
#pragma once

#include "atomics.cuh"
#include "intrinsics.cuh"
#include "vectors.cuh"

namespace __ktune {

inline unsigned short half_bits(double value) {
  const unsigned sign = signbit(value) ? 0x8000 : 0;
  const double size = fabs(value);
  if (size != size) return 0x7fff;
  if (size >= 65520) return sign | 0x7c00;
  const int exponent = max(int(bit_cast<Wide>(size) >> 52) - 1023, -14);
  // A significand that rounds up to 2048 carries into the exponent, as it should.
  const double steps = rint(size * bit_cast<double>(Wide(1023 + 10 - exponent) << 52));
  return sign | (((exponent + 14) << 10) + unsigned(steps));
}

inline float half_value(unsigned bits) {
  const unsigned exponent = bits >> 10 & 31, fraction = bits & 1023;
  const unsigned wider = exponent == 31 ? 255 : exponent + 112;
  const float size =
      exponent == 0 ? fraction * 0x1p-24f : bit_cast<float>(wider << 23 | fraction << 13);
  return bits & 0x8000 ? -size : size;
}

}  // namespace __ktune

struct __half {
  unsigned short __bits;
  __half() = default;
  __half(double value) : __bits(__ktune::half_bits(value)) {}
  operator float() const { return __ktune::half_value(__bits); }
};

struct alignas(4) __half2 {
  __half x, y;
};

// clang-format off
#define __KTUNE_HALF_ARITHMETIC(name, op) \
  inline __half name(__half a, __half b) { return float(a) op float(b); } \
  inline __half2 name##2(__half2 a, __half2 b) { return {name(a.x, b.x), name(a.y, b.y)}; } \
  inline __half operator op(__half a, __half b) { return name(a, b); } \
  inline __half2 operator op(__half2 a, __half2 b) { return name##2(a, b); } \
  inline __half& operator op##=(__half& a, __half b) { return a = a op b; } \
  inline __half2& operator op##=(__half2& a, __half2 b) { return a = a op b; }
__KTUNE_HALF_ARITHMETIC(__hadd, +) __KTUNE_HALF_ARITHMETIC(__hsub, -)
__KTUNE_HALF_ARITHMETIC(__hmul, *) __KTUNE_HALF_ARITHMETIC(__hdiv, /)

#define __KTUNE_HALF_TEST(name, test) \
  inline bool name(__half x, __half y) { const float a = x, b = y; return test; }
__KTUNE_HALF_TEST(__heq, a == b) __KTUNE_HALF_TEST(__hne, a < b || a > b)
__KTUNE_HALF_TEST(__hlt, a < b) __KTUNE_HALF_TEST(__hle, a <= b)
__KTUNE_HALF_TEST(__hgt, a > b) __KTUNE_HALF_TEST(__hge, a >= b)

#define __KTUNE_HALF_MATHS(name) inline __half h##name(__half x) { return name##f(x); }
__KTUNE_HALF_MATHS(sqrt) __KTUNE_HALF_MATHS(rsqrt) __KTUNE_HALF_MATHS(exp) __KTUNE_HALF_MATHS(exp2)
__KTUNE_HALF_MATHS(log) __KTUNE_HALF_MATHS(log2) __KTUNE_HALF_MATHS(sin) __KTUNE_HALF_MATHS(cos)
__KTUNE_HALF_MATHS(ceil) __KTUNE_HALF_MATHS(floor) __KTUNE_HALF_MATHS(rint) __KTUNE_HALF_MATHS(trunc)

inline __half operator-(__half a) { return -float(a); }
inline __half __hneg(__half a) { return -a; }
inline __half __habs(__half a) { return fabsf(a); }
inline __half __hmin(__half a, __half b) { return fminf(a, b); }
inline __half __hmax(__half a, __half b) { return fmaxf(a, b); }
inline bool __hisnan(__half a) { return isnan(float(a)); }
inline __half __hfma(__half a, __half b, __half c) { return double(a) * double(b) + double(c); }
inline __half2 __hfma2(__half2 a, __half2 b, __half2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }

inline __half __float2half(float x) { return x; }
inline __half __float2half_rn(float x) { return x; }
inline __half __double2half(double x) { return x; }
inline __half __int2half_rn(int x) { return x; }
inline float __half2float(__half x) { return x; }
inline int __half2int_rn(__half x) { return __float2int_rn(x); }
inline int __half2int_rz(__half x) { return __float2int_rz(x); }
__KTUNE_BITS(__half_as_ushort, unsigned short, __half) __KTUNE_BITS(__half_as_short, short, __half)
__KTUNE_BITS(__ushort_as_half, __half, unsigned short) __KTUNE_BITS(__short_as_half, __half, short)

inline __half2 make_half2(__half x, __half y) { return {x, y}; }
inline __half2 __halves2half2(__half x, __half y) { return {x, y}; }
inline __half2 __half2half2(__half x) { return {x, x}; }
inline __half2 __float2half2_rn(float x) { return {x, x}; }
inline __half2 __floats2half2_rn(float x, float y) { return {x, y}; }
inline __half2 __float22half2_rn(float2 v) { return {v.x, v.y}; }
inline float2 __half22float2(__half2 v) { return {v.x, v.y}; }
inline __half __low2half(__half2 v) { return v.x; }
inline __half __high2half(__half2 v) { return v.y; }
inline float __low2float(__half2 v) { return v.x; }
inline float __high2float(__half2 v) { return v.y; }

template <> struct __ktune::Real<__half> { using Type = __half; };
template <> struct __ktune::Real<__half2> { using Type = __half2; };
// clang-format on
