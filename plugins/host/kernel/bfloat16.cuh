// __nv_bfloat16 and __nv_bfloat162, which have the upper half of a float's bits, and HIP's names.
#pragma once

#include "narrow.cuh"

#define __KTUNE_BFLOAT16  // The stand-ins of the toolkit's headers then declare nothing.

namespace __ktune {

constexpr Format bfloat16_format{8, -126, 127};

inline unsigned short bfloat16_bits(float value) {
  const unsigned bits = bit_cast<unsigned>(value);
  return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/// Going through the nearest float would round twice.
inline unsigned short bfloat16_bits(double value) {
  return bfloat16_bits(float(round_to(bfloat16_format, Rounding::rn, value)));
}

}  // namespace __ktune

struct __nv_bfloat16_raw {
  unsigned short x;
};

struct __nv_bfloat16 {
  unsigned short __bits;
  __nv_bfloat16() = default;
  __nv_bfloat16(float value) : __bits(__ktune::bfloat16_bits(value)) {}
  template <class T, class = decltype(static_cast<double>(T()))>
  __nv_bfloat16(T value) : __bits(__ktune::bfloat16_bits(double(value))) {}
  constexpr __nv_bfloat16(__nv_bfloat16_raw raw) : __bits(raw.x) {}
  operator __nv_bfloat16_raw() const { return {__bits}; }
  operator float() const { return __uint_as_float(unsigned(__bits) << 16); }
};

struct alignas(4) __nv_bfloat162 {
  __nv_bfloat16 x, y;
  __nv_bfloat162() = default;
  constexpr __nv_bfloat162(__nv_bfloat16 x, __nv_bfloat16 y) : x(x), y(y) {}
};

template <>
struct __ktune::Narrow<__nv_bfloat16> {
  using One = __nv_bfloat16;
  static constexpr Format format = bfloat16_format;
  static One fma(double a, double b, double c) {
    return rounded_fma(format, Rounding::rn, a, b, c);
  }
};

__KTUNE_NARROW_FORMAT(__nv_bfloat16, __nv_bfloat162, bfloat16)

#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)

typedef __nv_bfloat16 nv_bfloat16, __hip_bfloat16;
typedef __nv_bfloat162 nv_bfloat162, __hip_bfloat162;

/// HIP's older type, which has operators and no intrinsics.
struct hip_bfloat16 {
  enum truncate_t { truncate };

  unsigned short data;
  hip_bfloat16() = default;
  explicit hip_bfloat16(float value) : data(__ktune::bfloat16_bits(value)) {}
  hip_bfloat16(float value, truncate_t)
      : data(value != value ? 0x7fff : __float_as_uint(value) >> 16) {}
  static hip_bfloat16 round_to_bfloat16(float value) { return hip_bfloat16(value); }
  static hip_bfloat16 round_to_bfloat16(float value, truncate_t) { return {value, truncate}; }
  hip_bfloat16& operator=(float value) { return *this = hip_bfloat16(value); }
  operator float() const { return __uint_as_float(unsigned(data) << 16); }
  hip_bfloat16 operator-() const { return hip_bfloat16(-float(*this)); }

  // clang-format off
#define __KTUNE_HIP_OPERATOR(op) \
  template <class T, class = decltype(T::truncate)> \
  hip_bfloat16 operator op(T other) const { return hip_bfloat16(float(*this) op float(other)); } \
  hip_bfloat16& operator op##=(float other) { return *this = float(*this) op other; }
  __KTUNE_HIP_OPERATOR(+) __KTUNE_HIP_OPERATOR(-) __KTUNE_HIP_OPERATOR(*) __KTUNE_HIP_OPERATOR(/)
  // clang-format on
};
