// The special functions that CUDA has beyond C's. They are templates, so that they give way to a
// source's own.
#pragma once

#include "maths.cuh"

namespace __ktune {

constexpr long double root_pi = 1.77245385090551602729816748334114518L;

/// exp(x * x) * erfc(x). Far out, where the factors leave their range, the asymptotic series is
/// exact.
inline long double scaled_erfc(long double x) {
  if (!(x > 20)) return __builtin_expl(x * x) * __builtin_erfcl(x);
  long double sum = 1, term = 1;
  for (int k = 1; k < 12; ++k) sum += term *= (1 - 2 * k) / (2 * x * x);
  return sum / (x * root_pi);
}

// Both inverses use Newton's method on a concave function, from the side that cannot overshoot.
// Each step doubles the digits, so one that changes only the second half of them is the last.

/// For y from -0.5 to 0.5.
inline double central_erfinv(double y) {
  double x = y * double(root_pi / 2);
  for (double step = x; fabs(step) > 1e-9 * fabs(x); x -= step)
    step = (erf(x) - y) * exp(x * x) * double(root_pi / 2);
  return x;
}

/// For y up to 0.5. It solves log(erfc(x)) = log(y), which is nearly a parabola.
inline double tail_erfcinv(double y) {
  double x = sqrt(-log(y));
  for (double step = x; fabs(step) > 1e-9 * x; x += step) {
    // Only far out is the slower long double needed, for its range.
    const double value = x < 20 ? erfc(x) : 0;
    const double scaled = x < 20 ? value * exp(x * x) : double(scaled_erfc(x));
    step = (x < 20 ? log(value / y) : log(scaled) - x * x - log(y)) * scaled * double(root_pi / 2);
  }
  return x;
}

inline double inverse_erf(double y) {
  return fabs(y) <= 0.5 ? central_erfinv(y) : copysign(tail_erfcinv(1 - fabs(y)), y);
}

inline double inverse_erfc(double y) {
  if (y < 0.5) return tail_erfcinv(y);
  return y <= 1.5 ? central_erfinv(1 - y) : -tail_erfcinv(2 - y);
}

/// The modified Bessel function of order 0 or 1: by its power series, and by the asymptotic one
/// where that is exact.
inline double bessel_i(int order, double argument) {
  const long double x = fabs(argument);
  long double term = 1, sum = 1;
  if (x < 30) {
    for (int k = 1; term > 1e-20L * sum; ++k) sum += term *= x * x / (4 * k * (k + order));
    if (order == 1) sum *= x / 2;
  } else {
    for (int k = 1; k < 25; ++k)
      sum += term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
    sum =
        x > 1000 ? __builtin_infl() : sum * __builtin_expl(x) / (__builtin_sqrtl(2 * x) * root_pi);
  }
  return order == 1 ? copysign(double(sum), argument) : double(sum);
}

/// No square of a double leaves the range of a long double. An infinity wins over a NaN.
template <class T>
inline long double length(int count, const T* parts) {
  long double sum = 0;
  for (int i = 0; i < count; ++i) {
    if (__builtin_isinf(parts[i])) return __builtin_infl();
    sum += static_cast<long double>(parts[i]) * parts[i];
  }
  return __builtin_sqrtl(sum);
}

}  // namespace __ktune

// clang-format off
#define __KTUNE_SPECIAL(name, ...) \
  __KTUNE_YIELDING double name(double x) { return __VA_ARGS__; } \
  __KTUNE_YIELDING float name##f(float x) { return __VA_ARGS__; } \
  __KTUNE_OVERLOAD(float, name, (T x), (x))
__KTUNE_SPECIAL(erfcx, __ktune::scaled_erfc(x))
__KTUNE_SPECIAL(erfinv, __ktune::inverse_erf(x))
__KTUNE_SPECIAL(erfcinv, __ktune::inverse_erfc(x))
__KTUNE_SPECIAL(normcdfinv, 0 - 1.41421356237309504880 * __ktune::inverse_erfc(2.0 * x))
__KTUNE_SPECIAL(cyl_bessel_i0, __ktune::bessel_i(0, x))
__KTUNE_SPECIAL(cyl_bessel_i1, __ktune::bessel_i(1, x))

#define __KTUNE_NORMS(T, f) \
  __KTUNE_YIELDING T norm##f(int count, const T* parts) { return __ktune::length(count, parts); } \
  __KTUNE_YIELDING T rnorm##f(int count, const T* parts) { return 1 / __ktune::length(count, parts); } \
  __KTUNE_YIELDING T norm4d##f(T x, T y, T z, T w) { const T parts[] = {x, y, z, w}; return norm##f(4, parts); } \
  __KTUNE_YIELDING T rnorm4d##f(T x, T y, T z, T w) { const T parts[] = {x, y, z, w}; return rnorm##f(4, parts); }
__KTUNE_NORMS(double, )
__KTUNE_NORMS(float, f)
// clang-format on
