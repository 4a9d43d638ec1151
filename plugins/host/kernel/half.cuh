// __half and __half2.
#pragma once

#include "narrow.cuh"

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

struct __half_raw {
  unsigned short x;
};

struct __half {
  unsigned short __bits;
  __half() = default;
  __half(double value) : __bits(__ktune::half_bits(value)) {}
  constexpr __half(__half_raw raw) : __bits(raw.x) {}
  operator __half_raw() const { return {__bits}; }
  operator float() const { return __ktune::half_value(__bits); }
};

struct alignas(4) __half2 {
  __half x, y;
  __half2() = default;
  constexpr __half2(__half x, __half y) : x(x), y(y) {}
};

template <>
struct __ktune::Narrow<__half> {
  using One = __half;
  static constexpr Format format{11, -14, 15};
  static One fma(double a, double b, double c) { return a * b + c; }
};

__KTUNE_NARROW_FORMAT(__half, __half2, half)

#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_ZERO_FP16 __ushort_as_half(0x0000)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
