// Arithmetic that rounds once, in any direction and to any format. It is done in integers, so it
// needs no change of the processor's rounding mode, and fast maths cannot disturb it.
#pragma once

#include "intrinsics.cuh"

namespace __ktune {

/// Named as the intrinsics' suffixes are: to nearest, toward zero, up and down.
enum class Rounding { rn, rz, ru, rd };

/// The bits of a significand, and the exponents of the least and the largest normal number.
struct Format {
  int digits, least, most;
};
constexpr Format format_of(float) { return {24, -126, 127}; }
constexpr Format format_of(double) { return {53, -1022, 1023}; }

/// digits * 2^exponent. Where bits had to be dropped, the lowest one is set in their place.
struct Exact {
  bool is_negative;
  __uint128_t digits;
  int exponent;

  int length() const {
    return digits >> 64 ? 128 - __clzll(digits >> 64) : 64 - __clzll(static_cast<Wide>(digits));
  }
  Exact with_length(int wanted) const {
    return {is_negative, digits << (wanted - length()), exponent - (wanted - length())};
  }
};

inline __uint128_t shifted_down(__uint128_t digits, int count) {
  return count >= 128 ? digits != 0 : digits >> count | (digits >> count << count != digits);
}

/// It must be finite.
inline Exact exact(double value) {
  const Wide bits = bit_cast<Wide>(value), fraction = bits << 12 >> 12;
  const int field = bits >> 52 & 2047;
  return {bits >> 63 != 0, fraction | Wide(field != 0) << 52, max(field, 1) - 1075};
}

inline Exact exact_whole(__int128 value) {
  return {value < 0, __uint128_t(value < 0 ? -value : value), 0};
}

inline Exact exact_product(double x, double y) {
  const Exact a = exact(x), b = exact(y);
  return {a.is_negative != b.is_negative, a.digits * b.digits, a.exponent + b.exponent};
}

/// The divisor must not be zero.
inline Exact exact_quotient(double x, double y) {
  const Exact a = exact(x).with_length(126), b = exact(y).with_length(53);
  return {a.is_negative != b.is_negative, a.digits / b.digits | (a.digits % b.digits != 0),
          a.exponent - b.exponent};
}

inline Exact exact_sum(Exact a, Exact b, Rounding rounding) {
  if (a.digits == 0 && b.digits != 0) return b;
  if (b.digits == 0 && a.digits != 0) return a;
  a = a.with_length(126), b = b.with_length(126);
  const int exponent = max(a.exponent, b.exponent);
  const __uint128_t x = shifted_down(a.digits, exponent - a.exponent);
  const __uint128_t y = shifted_down(b.digits, exponent - b.exponent);
  if (a.is_negative == b.is_negative) return {a.is_negative, x + y, exponent};
  if (x == y) return {rounding == Rounding::rd, 0, 0};
  return x > y ? Exact{a.is_negative, x - y, exponent} : Exact{b.is_negative, y - x, exponent};
}

/// The result is a number of the format, which a double holds exactly.
inline double round_to(Format format, Rounding rounding, Exact value) {
  value = value.with_length(127);
  const int top = value.exponent + 126, step = max(top, format.least) - format.digits + 1;
  // Two more bits tell whether the rest is nothing, less than a half, a half or more.
  const Wide quarters = shifted_down(value.digits, step - value.exponent - 2);
  const bool is_outward = rounding == (value.is_negative ? Rounding::rd : Rounding::ru);
  const Wide extra = rounding == Rounding::rn ? 1 + (quarters >> 2 & 1) : is_outward ? 3 : 0;
  double size = ldexp(double((quarters + extra) >> 2), step);
  const double largest =
      ldexp(double((Wide(1) << format.digits) - 1), format.most - format.digits + 1);
  if (size > largest) size = is_outward || rounding == Rounding::rn ? __builtin_inf() : largest;
  return copysign(size, value.is_negative ? -1.0 : 1.0);
}

inline double round_to(Format format, Rounding rounding, double value) {
  return isfinite(value) ? round_to(format, rounding, exact(value)) : value;
}

inline double rounded_fma(Format format, Rounding rounding, double x, double y, double z) {
  if (!isfinite(x) || !isfinite(y) || !isfinite(z)) return fma(x, y, z);
  return round_to(format, rounding, exact_sum(exact_product(x, y), exact(z), rounding));
}

inline double rounded_product(Format format, Rounding rounding, double x, double y) {
  return isfinite(x) && isfinite(y) ? round_to(format, rounding, exact_product(x, y)) : x * y;
}

inline double rounded_quotient(Format format, Rounding rounding, double x, double y) {
  if (!isfinite(x) || !isfinite(y) || y == 0) return x / y;
  return round_to(format, rounding, exact_quotient(x, y));
}

/// The nearest double is moved a little toward the true root, and rounded from there.
inline double rounded_root(Format format, Rounding rounding, double x) {
  const double near = sqrt(x);
  if (!isfinite(x) || !(x > 0)) return near;
  const Exact rest = exact_sum(exact(x), exact_product(near, -near), rounding);
  Exact root = exact(near).with_length(100);
  if (rest.digits != 0) root.digits += rest.is_negative ? -1 : 1;
  return round_to(format, rounding, root);
}

}  // namespace __ktune
