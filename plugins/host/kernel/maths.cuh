// The maths library, without the cost of parsing <cmath>. A source may still include that: the C
// functions are declared as the C library does, and the overloads are templates, which give way.
#pragma once

namespace __ktune {

template <class T, class Result = float>
struct IfFloat {};
template <class Result>
struct IfFloat<float, Result> {
  using Type = Result;
};

template <class T, class Result = T>
struct IfReal : IfFloat<T, Result> {};
template <class Result>
struct IfReal<double, Result> : IfFloat<float, Result> {};

/// The types for which abs(int) would lose something.
template <class T>
struct IfWide : IfReal<T> {};
template <>
struct IfWide<long> : IfFloat<float, long> {};
template <>
struct IfWide<long long> : IfFloat<float, long long> {};

constexpr double pi = 3.14159265358979323846;

}  // namespace __ktune

// A function that is declared so gives way to a source's own, such as one for an older GPU.
#define __KTUNE_YIELDING  \
  template <class = void> \
  inline

// clang-format off
#define __KTUNE_OVERLOAD(Result, name, parameters, arguments) \
  template <class T> \
  inline typename __ktune::IfFloat<T, Result>::Type name parameters { return name##f arguments; }
#define __KTUNE_UNARY(name) \
  extern "C" double name(double) noexcept; \
  extern "C" float name##f(float) noexcept; \
  __KTUNE_OVERLOAD(float, name, (T x), (x))
#define __KTUNE_ROUNDING(Result, name) \
  extern "C" Result name(double) noexcept; \
  extern "C" Result name##f(float) noexcept; \
  __KTUNE_OVERLOAD(Result, name, (T x), (x))
#define __KTUNE_BINARY(name) \
  extern "C" double name(double, double) noexcept; \
  extern "C" float name##f(float, float) noexcept; \
  __KTUNE_OVERLOAD(float, name, (T x, T y), (x, y))
#define __KTUNE_MIXED(name, Second) \
  extern "C" double name(double, Second) noexcept; \
  extern "C" float name##f(float, Second) noexcept; \
  __KTUNE_OVERLOAD(float, name, (T x, Second y), (x, y))

__KTUNE_UNARY(acos) __KTUNE_UNARY(acosh) __KTUNE_UNARY(asin) __KTUNE_UNARY(asinh)
__KTUNE_UNARY(atan) __KTUNE_UNARY(atanh) __KTUNE_UNARY(cbrt) __KTUNE_UNARY(ceil)
__KTUNE_UNARY(cos) __KTUNE_UNARY(cosh) __KTUNE_UNARY(erf) __KTUNE_UNARY(erfc)
__KTUNE_UNARY(exp) __KTUNE_UNARY(exp10) __KTUNE_UNARY(exp2) __KTUNE_UNARY(expm1)
__KTUNE_UNARY(fabs) __KTUNE_UNARY(floor) __KTUNE_UNARY(lgamma) __KTUNE_UNARY(log)
__KTUNE_UNARY(log10) __KTUNE_UNARY(log1p) __KTUNE_UNARY(log2) __KTUNE_UNARY(logb)
__KTUNE_UNARY(nearbyint) __KTUNE_UNARY(rint) __KTUNE_UNARY(round) __KTUNE_UNARY(sin)
__KTUNE_UNARY(sinh) __KTUNE_UNARY(sqrt) __KTUNE_UNARY(tan) __KTUNE_UNARY(tanh)
__KTUNE_UNARY(tgamma) __KTUNE_UNARY(trunc) __KTUNE_UNARY(j0) __KTUNE_UNARY(j1)
__KTUNE_UNARY(y0) __KTUNE_UNARY(y1)
__KTUNE_ROUNDING(int, ilogb) __KTUNE_ROUNDING(long, lrint) __KTUNE_ROUNDING(long, lround)
__KTUNE_ROUNDING(long long, llrint) __KTUNE_ROUNDING(long long, llround)
__KTUNE_BINARY(atan2) __KTUNE_BINARY(copysign) __KTUNE_BINARY(fdim)
__KTUNE_BINARY(fmod) __KTUNE_BINARY(hypot) __KTUNE_BINARY(nextafter)
__KTUNE_BINARY(pow) __KTUNE_BINARY(remainder)
__KTUNE_MIXED(frexp, int*) __KTUNE_MIXED(ldexp, int) __KTUNE_MIXED(scalbn, int)
__KTUNE_MIXED(scalbln, long)

// These prefer a number to a NaN. The C library's calls, and one test with ||, keep a loop from
// being vectorised.
namespace __ktune {
template <class T> constexpr T least(T x, T y) { const T z = y != y ? x : y; return x < z ? x : z; }
template <class T> constexpr T most(T x, T y) { const T z = y != y ? x : y; return x > z ? x : z; }
}
#define __KTUNE_EXTREME(name, pick) \
  extern "C" inline double name(double x, double y) noexcept { return __ktune::pick(x, y); } \
  extern "C" inline float name##f(float x, float y) noexcept { return __ktune::pick(x, y); } \
  __KTUNE_OVERLOAD(float, name, (T x, T y), (x, y))
__KTUNE_EXTREME(fmin, least) __KTUNE_EXTREME(fmax, most)

extern "C" {
double fma(double, double, double) noexcept;
float fmaf(float, float, float) noexcept;
double modf(double, double*) noexcept;
float modff(float, float*) noexcept;
double remquo(double, double, int*) noexcept;
float remquof(float, float, int*) noexcept;
void sincos(double, double*, double*) noexcept;
void sincosf(float, float*, float*) noexcept;
double jn(int, double) noexcept;
float jnf(int, float) noexcept;
double yn(int, double) noexcept;
float ynf(int, float) noexcept;
double nan(const char*) noexcept;
float nanf(const char*) noexcept;
int abs(int) noexcept;
long labs(long) noexcept;
long long llabs(long long) noexcept;
}
__KTUNE_OVERLOAD(float, fma, (T x, T y, T z), (x, y, z))
__KTUNE_OVERLOAD(float, modf, (T x, T* whole), (x, whole))
__KTUNE_OVERLOAD(float, remquo, (T x, T y, int* quotient), (x, y, quotient))
__KTUNE_OVERLOAD(float, jn, (int n, T x), (n, x))
__KTUNE_OVERLOAD(float, yn, (int n, T x), (n, x))
__KTUNE_OVERLOAD(float, pow, (T x, int y), (x, float(y)))
__KTUNE_OVERLOAD(void, sincos, (T x, T* sine, T* cosine), (x, sine, cosine))

#define __KTUNE_CLASSIFY(name) \
  template <class T> \
  constexpr typename __ktune::IfReal<T, bool>::Type name(T x) { return __builtin_##name(x); }
__KTUNE_CLASSIFY(isnan) __KTUNE_CLASSIFY(isinf) __KTUNE_CLASSIFY(isfinite) __KTUNE_CLASSIFY(signbit)

template <class T>
constexpr typename __ktune::IfWide<T>::Type abs(T x) { return x <= 0 ? 0 - x : x; }

// What CUDA adds to C. The linkage is C's, as newer C libraries declare some of these too.
#define __KTUNE_EXTRA(name, ...) \
  extern "C" inline double name(double x) noexcept { return __VA_ARGS__; } \
  extern "C" inline float name##f(float x) noexcept { return __VA_ARGS__; } \
  __KTUNE_OVERLOAD(float, name, (T x), (x))

namespace __ktune {

/// sin(pi * x + quarters * pi / 2). Reducing first makes it exact at multiples of a half.
inline double sine_of_turns(double x, int quarters) {
  const double turn = remainder(x, 2.0), halves = rint(2 * turn), rest = pi * (turn - halves / 2);
  if (rest != rest) return rest;
  const int quadrant = int(halves) + quarters;
  const double value = quadrant & 1 ? cos(rest) : sin(rest);
  return quadrant & 2 ? 0 - value : value;
}

}  // namespace __ktune

__KTUNE_EXTRA(rsqrt, 1 / sqrt(x))
__KTUNE_EXTRA(rcbrt, 1 / cbrt(x))
__KTUNE_EXTRA(sinpi, __ktune::sine_of_turns(x, 0))
__KTUNE_EXTRA(cospi, __ktune::sine_of_turns(x, 1))
__KTUNE_EXTRA(normcdf, erfc(x * -0.70710678118654752440) / 2)

inline void sincospi(double x, double* sine, double* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
inline void sincospif(float x, float* sine, float* cosine) { *sine = sinpif(x), *cosine = cospif(x); }
__KTUNE_OVERLOAD(void, sincospi, (T x, T* sine, T* cosine), (x, sine, cosine))
inline double rhypot(double x, double y) { return 1 / hypot(x, y); }
inline float rhypotf(float x, float y) { return 1 / hypotf(x, y); }
inline double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
inline float norm3df(float x, float y, float z) { return norm3d(x, y, z); }
inline double rnorm3d(double x, double y, double z) { return 1 / norm3d(x, y, z); }
inline float rnorm3df(float x, float y, float z) { return rnorm3d(x, y, z); }
inline float fdividef(float x, float y) { return x / y; }
__KTUNE_YIELDING double fdivide(double x, double y) { return x / y; }

#define __KTUNE_MIN_MAX(Result, A, B) \
  constexpr Result min(A a, B b) { return __ktune::least<Result>(a, b); } \
  constexpr Result max(A a, B b) { return __ktune::most<Result>(a, b); }
#define __KTUNE_MIN_MAX_PAIR(Narrow, Wide) \
  __KTUNE_MIN_MAX(Narrow, Narrow, Narrow) __KTUNE_MIN_MAX(Wide, Wide, Wide) \
  __KTUNE_MIN_MAX(Wide, Narrow, Wide) __KTUNE_MIN_MAX(Wide, Wide, Narrow)
__KTUNE_MIN_MAX_PAIR(int, unsigned)
__KTUNE_MIN_MAX_PAIR(long, unsigned long)
__KTUNE_MIN_MAX_PAIR(long long, unsigned long long)
__KTUNE_MIN_MAX_PAIR(float, double)

constexpr unsigned umin(unsigned a, unsigned b) { return min(a, b); }
constexpr unsigned umax(unsigned a, unsigned b) { return max(a, b); }
constexpr long long llmin(long long a, long long b) { return min(a, b); }
constexpr long long llmax(long long a, long long b) { return max(a, b); }
constexpr unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
constexpr unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }
// clang-format on
