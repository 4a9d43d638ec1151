// The functions that __half and __nv_bfloat16 share. Arithmetic is done in float and rounded to
// nearest after each step, which gives what a GPU does.
#pragma once

#include "atomics.cuh"
#include "exact.cuh"
#include "vectors.cuh"

namespace __ktune {

/// Has the type `One` for a 16-bit real, and `Pair` for two of them.
template <class T>
struct Narrow {};

}  // namespace __ktune

// clang-format off
// Each is one template for both formats. The first argument chooses, and the others are converted.
#define __KTUNE_ONE typename __ktune::Narrow<T>::One
#define __KTUNE_PAIR typename __ktune::Narrow<T>::Pair
#define __KTUNE_NARROW1(name, pair_name, ...) \
  template <class T> inline __KTUNE_ONE name(T a) { const float x = a; return __VA_ARGS__; } \
  template <class T> inline __KTUNE_PAIR pair_name(T a) { return {name(a.x), name(a.y)}; }
#define __KTUNE_PAIRED2(name, pair_name) \
  template <class T> inline T pair_name(T a, __KTUNE_PAIR b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define __KTUNE_NARROW2(name, pair_name, ...) \
  template <class T> inline T name(T a, __KTUNE_ONE b) { const float x = a, y = b; return __VA_ARGS__; } \
  __KTUNE_PAIRED2(name, pair_name)
#define __KTUNE_NARROW3(name, pair_name, ...) \
  template <class T> inline T name(T a, __KTUNE_ONE b, __KTUNE_ONE c) { \
    const float x = __ktune::Narrow<T>::fma(a, b, c); \
    return __VA_ARGS__; \
  } \
  template <class T> inline T pair_name(T a, __KTUNE_PAIR b, __KTUNE_PAIR c) { \
    return {name(a.x, b.x, c.x), name(a.y, b.y, c.y)}; \
  }

#define __KTUNE_NARROW_ARITHMETIC(name, op) \
  __KTUNE_NARROW2(name##_rn, name##2_rn, x op y) __KTUNE_NARROW2(name##_sat, name##2_sat, __saturatef(x op y))
__KTUNE_NARROW_ARITHMETIC(__hadd, +) __KTUNE_NARROW_ARITHMETIC(__hsub, -) __KTUNE_NARROW_ARITHMETIC(__hmul, *)
__KTUNE_NARROW3(__hfma_sat, __hfma2_sat, __saturatef(x)) __KTUNE_NARROW3(__hfma_relu, __hfma2_relu, x <= 0 ? 0 : x)
__KTUNE_NARROW2(__hmin_nan, __hmin2_nan, x != x || y != y ? x + y : float(__hmin(a, b)))
__KTUNE_NARROW2(__hmax_nan, __hmax2_nan, x != x || y != y ? x + y : float(__hmax(a, b)))
__KTUNE_NARROW1(hrcp, h2rcp, 1 / x) __KTUNE_NARROW1(hexp10, h2exp10, exp10f(x)) __KTUNE_NARROW1(hlog10, h2log10, log10f(x))
__KTUNE_NARROW1(htanh, h2tanh, tanhf(x)) __KTUNE_NARROW1(htanh_approx, h2tanh_approx, tanhf(x))
template <class T, class = __KTUNE_ONE> inline int __hisinf(T a) { return isinf(float(a)) ? (float(a) < 0 ? -1 : 1) : 0; }
template <class T> inline T __hcmadd(T a, __KTUNE_PAIR b, __KTUNE_PAIR c) {
  return {__hfma(-a.y, b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
}
template <class T> inline __KTUNE_PAIR __lowhigh2highlow(T a) { return {a.y, a.x}; }

// A test whose name ends in u holds for a NaN too.
#define __KTUNE_PAIR_TESTS(name) \
  template <class T> inline T __h##name##2(T a, __KTUNE_PAIR b) { return {float(__h##name(a.x, b.x)), float(__h##name(a.y, b.y))}; } \
  template <class T> inline bool __hb##name##2(T a, __KTUNE_PAIR b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
  template <class T> inline unsigned __h##name##2_mask(T a, __KTUNE_PAIR b) { \
    return 0xffffU * __h##name(a.x, b.x) | 0xffff0000U * __h##name(a.y, b.y); \
  }
#define __KTUNE_NARROW_TEST(name, op, on_pairs) \
  template <class T> inline bool __h##name##u(T a, __KTUNE_ONE b) { return __hisnan(a) || __hisnan(b) || __h##name(a, b); } \
  __KTUNE_PAIR_TESTS(name) __KTUNE_PAIR_TESTS(name##u) \
  template <class T> inline bool operator op(T a, __KTUNE_PAIR b) { return __hb##on_pairs##2(a, b); }
__KTUNE_NARROW_TEST(eq, ==, eq) __KTUNE_NARROW_TEST(ne, !=, neu) __KTUNE_NARROW_TEST(lt, <, lt)
__KTUNE_NARROW_TEST(le, <=, le) __KTUNE_NARROW_TEST(gt, >, gt) __KTUNE_NARROW_TEST(ge, >=, ge)

// The rest are declared for each format, since a name or a conversion of an argument needs the type.
#define __KTUNE_NARROW_OPERATOR(T, T2, name, op) \
  __KTUNE_YIELDING T name(T a, T b) { return float(a) op float(b); } \
  __KTUNE_YIELDING T2 name##2(T2 a, T2 b) { return {name(a.x, b.x), name(a.y, b.y)}; } \
  __KTUNE_YIELDING T operator op(T a, T b) { return name(a, b); } \
  __KTUNE_YIELDING T2 operator op(T2 a, T2 b) { return name##2(a, b); } \
  __KTUNE_YIELDING T& operator op##=(T& a, T b) { return a = a op b; } \
  __KTUNE_YIELDING T2& operator op##=(T2& a, T2 b) { return a = a op b; }
#define __KTUNE_NARROW_OF1(T, T2, name, pair_name, ...) \
  __KTUNE_YIELDING T name(T a) { const float x = a; return __VA_ARGS__; } \
  __KTUNE_YIELDING T2 pair_name(T2 a) { return {name(a.x), name(a.y)}; }
#define __KTUNE_NARROW_MATHS(T, T2, name) __KTUNE_NARROW_OF1(T, T2, h##name, h2##name, name##f(x))
#define __KTUNE_NARROW_ORDER(T, name, ...) \
  __KTUNE_YIELDING bool name(T a, T b) { const float x = a, y = b; return __VA_ARGS__; }
// Of two zeros, the negative one is the smaller.
#define __KTUNE_NARROW_PICK(T, T2, name, pick, join) \
  __KTUNE_YIELDING T name(T a, T b) { \
    if (float(a) != float(b)) return pick(a, b); \
    return a.__bits join b.__bits, a; \
  } \
  __KTUNE_YIELDING T2 name##2(T2 a, T2 b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define __KTUNE_NARROW_STEP(T, op, by) \
  __KTUNE_YIELDING T& operator op(T& a) { return a = float(a) + by; } \
  __KTUNE_YIELDING T operator op(T& a, int) { const T old = a; return op a, old; }

#define __KTUNE_NARROW_WHOLE(T, stem, name, Whole, mode, function) \
  __KTUNE_YIELDING Whole __##stem##2##name##_##mode(T x) { return __ktune::saturated<Whole>(function(x)); } \
  __KTUNE_YIELDING T __##name##2##stem##_##mode(Whole x) { \
    return __ktune::round_to(__ktune::Narrow<T>::format, __ktune::Rounding::mode, __ktune::exact_whole(x)); \
  }
#define __KTUNE_NARROW_ROUNDING(T, stem, mode, function) \
  __KTUNE_NARROW_WHOLE(T, stem, short, short, mode, function) __KTUNE_NARROW_WHOLE(T, stem, ushort, unsigned short, mode, function) \
  __KTUNE_NARROW_WHOLE(T, stem, int, int, mode, function) __KTUNE_NARROW_WHOLE(T, stem, uint, unsigned, mode, function) \
  __KTUNE_NARROW_WHOLE(T, stem, ll, long long, mode, function) __KTUNE_NARROW_WHOLE(T, stem, ull, __ktune::Wide, mode, function) \
  __KTUNE_YIELDING T __float2##stem##_##mode(float x) { \
    constexpr auto rounding = __ktune::Rounding::mode; \
    return rounding == __ktune::Rounding::rn ? T(x) : T(__ktune::round_to(__ktune::Narrow<T>::format, rounding, x)); \
  }

// `stem` is how the names of conversions spell the format.
#define __KTUNE_NARROW_FORMAT(T, T2, stem) \
  template <> struct __ktune::Narrow<T2> { using Pair = T2; }; \
  template <> struct __ktune::Real<T> { using Type = T; }; \
  template <> struct __ktune::Real<T2> { using Type = T2; }; \
  __KTUNE_NARROW_OPERATOR(T, T2, __hadd, +) __KTUNE_NARROW_OPERATOR(T, T2, __hsub, -) \
  __KTUNE_NARROW_OPERATOR(T, T2, __hmul, *) __KTUNE_NARROW_OPERATOR(T, T2, __hdiv, /) \
  __KTUNE_YIELDING T2 __h2div(T2 a, T2 b) { return a / b; } \
  __KTUNE_YIELDING T __hfma(T a, T b, T c) { return __ktune::Narrow<T>::fma(a, b, c); } \
  __KTUNE_YIELDING T2 __hfma2(T2 a, T2 b, T2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; } \
  __KTUNE_NARROW_OF1(T, T2, __hneg, __hneg2, -x) __KTUNE_NARROW_OF1(T, T2, __habs, __habs2, fabsf(x)) \
  __KTUNE_YIELDING T operator-(T a) { return __hneg(a); } \
  __KTUNE_YIELDING T2 operator-(T2 a) { return __hneg2(a); } \
  __KTUNE_NARROW_STEP(T, ++, 1) __KTUNE_NARROW_STEP(T, --, -1) \
  __KTUNE_NARROW_PICK(T, T2, __hmin, fminf, |=) __KTUNE_NARROW_PICK(T, T2, __hmax, fmaxf, &=) \
  __KTUNE_NARROW_ORDER(T, __heq, x == y) __KTUNE_NARROW_ORDER(T, __hne, x < y || x > y) \
  __KTUNE_NARROW_ORDER(T, __hlt, x < y) __KTUNE_NARROW_ORDER(T, __hle, x <= y) \
  __KTUNE_NARROW_ORDER(T, __hgt, x > y) __KTUNE_NARROW_ORDER(T, __hge, x >= y) \
  __KTUNE_YIELDING bool __hisnan(T a) { return isnan(float(a)); } \
  __KTUNE_YIELDING T2 __hisnan2(T2 a) { return {float(__hisnan(a.x)), float(__hisnan(a.y))}; } \
  __KTUNE_NARROW_MATHS(T, T2, sqrt) __KTUNE_NARROW_MATHS(T, T2, rsqrt) __KTUNE_NARROW_MATHS(T, T2, exp) \
  __KTUNE_NARROW_MATHS(T, T2, exp2) __KTUNE_NARROW_MATHS(T, T2, log) __KTUNE_NARROW_MATHS(T, T2, log2) \
  __KTUNE_NARROW_MATHS(T, T2, sin) __KTUNE_NARROW_MATHS(T, T2, cos) __KTUNE_NARROW_MATHS(T, T2, ceil) \
  __KTUNE_NARROW_MATHS(T, T2, floor) __KTUNE_NARROW_MATHS(T, T2, rint) __KTUNE_NARROW_MATHS(T, T2, trunc) \
  __KTUNE_NARROW_ROUNDING(T, stem, rn, rintf) __KTUNE_NARROW_ROUNDING(T, stem, rz, truncf) \
  __KTUNE_NARROW_ROUNDING(T, stem, ru, ceilf) __KTUNE_NARROW_ROUNDING(T, stem, rd, floorf) \
  __KTUNE_YIELDING signed char __##stem##2char_rz(T x) { return __ktune::saturated<signed char>(truncf(x)); } \
  __KTUNE_YIELDING unsigned char __##stem##2uchar_rz(T x) { return __ktune::saturated<unsigned char>(truncf(x)); } \
  __KTUNE_YIELDING T __float2##stem(float x) { return x; } \
  __KTUNE_YIELDING T __double2##stem(double x) { return x; } \
  __KTUNE_YIELDING float __##stem##2float(T x) { return x; } \
  __KTUNE_BITS(__##stem##_as_ushort, unsigned short, T) __KTUNE_BITS(__##stem##_as_short, short, T) \
  __KTUNE_BITS(__ushort_as_##stem, T, unsigned short) __KTUNE_BITS(__short_as_##stem, T, short) \
  __KTUNE_YIELDING T2 make_##stem##2(T x, T y) { return {x, y}; } \
  __KTUNE_YIELDING T2 __halves2##stem##2(T x, T y) { return {x, y}; } \
  __KTUNE_YIELDING T2 __##stem##2##stem##2(T x) { return {x, x}; } \
  __KTUNE_YIELDING T2 __float2##stem##2_rn(float x) { return {x, x}; } \
  __KTUNE_YIELDING T2 __floats2##stem##2_rn(float x, float y) { return {x, y}; } \
  __KTUNE_YIELDING T2 __float22##stem##2_rn(float2 v) { return {v.x, v.y}; } \
  __KTUNE_YIELDING float2 __##stem##22float2(T2 v) { return {v.x, v.y}; } \
  __KTUNE_YIELDING T __low2##stem(T2 v) { return v.x; } \
  __KTUNE_YIELDING T __high2##stem(T2 v) { return v.y; } \
  __KTUNE_YIELDING T2 __low2##stem##2(T2 v) { return {v.x, v.x}; } \
  __KTUNE_YIELDING T2 __high2##stem##2(T2 v) { return {v.y, v.y}; } \
  __KTUNE_YIELDING T2 __lows2##stem##2(T2 a, T2 b) { return {a.x, b.x}; } \
  __KTUNE_YIELDING T2 __highs2##stem##2(T2 a, T2 b) { return {a.y, b.y}; } \
  __KTUNE_YIELDING float __low2float(T2 v) { return v.x; } \
  __KTUNE_YIELDING float __high2float(T2 v) { return v.y; }
    // clang-format on
