// Device intrinsics. The fast approximations are computed at full precision.
#pragma once

#include "maths.cuh"

namespace __ktune {

using Wide = unsigned long long;

template <class To, class From>
inline To bit_cast(From from) {
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

/// Keeps the compiler from fusing the operation that made `value` with the next one.
template <class T>
inline T rounded(T value) {
  volatile T stored = value;
  return stored;
}

/// Converts a whole number as a GPU does: out of range saturates, and NaN gives 0.
template <class To>
inline To saturated(double value) {
  constexpr bool is_signed = To(-1) < 0;
  constexpr To most = To(~Wide(0) >> (64 - 8 * sizeof(To) + is_signed));
  constexpr To least = is_signed ? -most - 1 : 0;
  if (value != value) return 0;
  return value >= double(most) ? most : value <= double(least) ? least : To(value);
}

template <class T>
struct Same {
  using Type = T;
};

}  // namespace __ktune

// clang-format off
#define __KTUNE_LOAD(name) template <class T> inline T name(const T* p) { return *p; }
#define __KTUNE_STORE(name) \
  template <class T> inline void name(T* p, typename __ktune::Same<T>::Type v) { *p = v; }
__KTUNE_LOAD(__ldg) __KTUNE_LOAD(__ldca) __KTUNE_LOAD(__ldcg) __KTUNE_LOAD(__ldcs) __KTUNE_LOAD(__ldlu)
template <class T> inline T __ldcv(const T* p) { return __atomic_signal_fence(__ATOMIC_SEQ_CST), *p; }
__KTUNE_STORE(__stwb) __KTUNE_STORE(__stcg) __KTUNE_STORE(__stcs) __KTUNE_STORE(__stwt)

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(__ktune::Wide x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __brev(unsigned x) {
  x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
  x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
  return __builtin_bswap32((x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f));
}
inline __ktune::Wide __brevll(__ktune::Wide x) { return __ktune::Wide(__brev(x)) << 32 | __brev(x >> 32); }
inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
  const __ktune::Wide bytes = __ktune::Wide(y) << 32 | x;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return (__ktune::Wide(high) << 32 | low) << (shift & 31) >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return (__ktune::Wide(high) << 32 | low) >> (shift & 31);
}
__KTUNE_YIELDING unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_l(low, high, shift) : low;
}
__KTUNE_YIELDING unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_r(low, high, shift) : high;
}
/// The position of the set bit that is `offset` away from `base`, which counts itself.
__KTUNE_YIELDING unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) ? base : ~0U;
  for (const int step = offset > 0 ? 1 : -1; base < 32; base += step) {
    if ((mask >> base & 1) && (offset -= step) == 0) return base;
  }
  return ~0U;
}

inline int __mul24(int x, int y) { return 1LL * (int(unsigned(x) << 8) >> 8) * (int(unsigned(y) << 8) >> 8); }
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
inline int __mulhi(int x, int y) { return 1LL * x * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return 1ULL * x * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return __int128(x) * y >> 64; }
inline __ktune::Wide __umul64hi(__ktune::Wide x, __ktune::Wide y) { return __uint128_t(x) * y >> 64; }
inline int __hadd(int x, int y) { return (1LL * x + y) >> 1; }
inline int __rhadd(int x, int y) { return (1LL * x + y + 1) >> 1; }
inline unsigned __uhadd(unsigned x, unsigned y) { return (1ULL * x + y) >> 1; }
inline unsigned __urhadd(unsigned x, unsigned y) { return (1ULL * x + y + 1) >> 1; }
inline unsigned __sad(int x, int y, unsigned z) { return unsigned(max(x, y)) - min(x, y) + z; }
inline unsigned __usad(unsigned x, unsigned y, unsigned z) { return max(x, y) - min(x, y) + z; }

#define __KTUNE_BITS(name, To, From) inline To name(From x) { return __ktune::bit_cast<To>(x); }
__KTUNE_BITS(__float_as_int, int, float) __KTUNE_BITS(__int_as_float, float, int)
__KTUNE_BITS(__float_as_uint, unsigned, float) __KTUNE_BITS(__uint_as_float, float, unsigned)
__KTUNE_BITS(__double_as_longlong, long long, double)
__KTUNE_BITS(__longlong_as_double, double, long long)
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double(__ktune::Wide(high) << 32 | unsigned(low));
}

#define __KTUNE_CONVERT(real, name, T) \
  inline T __##real##2##name##_rn(real x) { return __ktune::saturated<T>(rint(x)); } \
  inline T __##real##2##name##_rz(real x) { return __ktune::saturated<T>(trunc(x)); } \
  inline T __##real##2##name##_ru(real x) { return __ktune::saturated<T>(ceil(x)); } \
  inline T __##real##2##name##_rd(real x) { return __ktune::saturated<T>(floor(x)); } \
  inline real __##name##2##real##_rn(T x) { return x; }
#define __KTUNE_REAL(real, letter) \
  __KTUNE_CONVERT(real, int, int) __KTUNE_CONVERT(real, uint, unsigned) \
  __KTUNE_CONVERT(real, ll, long long) __KTUNE_CONVERT(real, ull, __ktune::Wide) \
  inline real __##letter##add_rn(real x, real y) { return __ktune::rounded(x) + __ktune::rounded(y); } \
  inline real __##letter##sub_rn(real x, real y) { return __ktune::rounded(x) - __ktune::rounded(y); } \
  inline real __##letter##mul_rn(real x, real y) { return __ktune::rounded(x * y); } \
  inline real __##letter##div_rn(real x, real y) { return x / y; } \
  inline real __##letter##rcp_rn(real x) { return 1 / x; } \
  inline real __##letter##sqrt_rn(real x) { return sqrt(x); }
__KTUNE_REAL(float, f)
__KTUNE_REAL(double, d)
inline float __double2float_rn(double x) { return x; }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
__KTUNE_YIELDING float __fmaf_ieee_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }
inline float __frsqrt_rn(float x) { return rsqrt(double(x)); }
inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return x > 0 ? min(x, 1.0f) : 0; }

// glibc's <math.h> declares these names for itself, so they are declared as it does.
#define __KTUNE_FAST(name) extern "C" inline float __##name(float x) noexcept { return name(x); }
__KTUNE_FAST(expf) __KTUNE_FAST(exp10f) __KTUNE_FAST(logf) __KTUNE_FAST(log2f) __KTUNE_FAST(log10f)
__KTUNE_FAST(sinf) __KTUNE_FAST(cosf) __KTUNE_FAST(tanf) __KTUNE_FAST(tanhf)
extern "C" inline float __powf(float x, float y) noexcept { return powf(x, y); }
extern "C" inline void __sincosf(float x, float* sine, float* cosine) noexcept { sincosf(x, sine, cosine); }
// clang-format on
