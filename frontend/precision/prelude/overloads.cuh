// Maths functions for __KTUNE_REAL_TYPE, so that a call neither goes through double nor gives
// another type. They are templates, which give way to a source's own and to <math.h>'s.
// clang-format off

namespace __ktune_precision {

typedef __KTUNE_REAL_TYPE Real;
template <class T> constexpr bool is_real = false;
template <> constexpr bool is_real<Real> = true;
template <class T> constexpr bool is_wider = false;
template <> constexpr bool is_wider<float> = sizeof(float) > sizeof(Real);
template <> constexpr bool is_wider<double> = sizeof(double) > sizeof(Real);

template <bool> struct Enable {};
template <> struct Enable<true> { using Type = Real; };
/// Real, if that is the widest type among the arguments.
template <class... A> using IfReal = typename Enable<(is_real<A> || ...) && !(is_wider<A> || ...)>::Type;

}  // namespace __ktune_precision

#ifndef __KTUNE_DEVICE
#define __KTUNE_DEVICE __device__
#endif
#define __KTUNE_OVERLOAD_AS(name, function) \
  template <class... A> \
  __KTUNE_DEVICE inline __ktune_precision::IfReal<A...> name(A... a) { return function(a...); }
#define __KTUNE_NO_OVERLOAD(name) template <class... A> __ktune_precision::IfReal<A...> name(A...) = delete;
#define __KTUNE_OVERLOAD_OF(name, parameters, ...) \
  template <class A, class B = A> \
  __device__ inline __ktune_precision::IfReal<A, B> name parameters { using T = __KTUNE_REAL_TYPE; return __VA_ARGS__; }
#define __KTUNE_CUDA_OVERLOADS \
  __KTUNE_OVERLOAD_OF(min, (A a, B b), a < b || b != b ? T(a) : T(b)) \
  __KTUNE_OVERLOAD_OF(max, (A a, B b), a > b || b != b ? T(a) : T(b)) \
  __KTUNE_OVERLOAD_OF(abs, (A a), a <= 0 ? T(0 - a) : a) \
  __KTUNE_OVERLOAD_OF(rsqrt, (A a), T(1) / sqrt(a)) \
  __KTUNE_OVERLOAD_OF(sincos, (A a, B* sine, B* cosine), *sine = sin(T(a)), *cosine = cos(T(a))) \
  __KTUNE_TEST_OF(isnan, a != a) __KTUNE_TEST_OF(isfinite, a - a == 0) __KTUNE_TEST_OF(isinf, a == a && a - a != 0)
#define __KTUNE_TEST_OF(name, ...) \
  template <class A, class = __ktune_precision::IfReal<A>> \
  __device__ inline bool name(A a) { return __VA_ARGS__; }

// A half is swapped as a part of its aligned word. A long double, which only the host has, is locked.
#define __KTUNE_ATOMIC_ADD_HALF \
  __device__ inline __ktune_half atomicAdd(__ktune_half* address, __ktune_half value) { \
    const unsigned shift = (unsigned long)address & 2 ? 16 : 0; \
    unsigned* word = (unsigned*)((char*)address - shift / 8); \
    for (unsigned old = *(volatile unsigned*)word;;) { \
      __ktune_half before; \
      before.bits = (unsigned short)(old >> shift); \
      const unsigned seen = atomicCAS(word, old, old ^ unsigned(before.bits ^ (before + value).bits) << shift); \
      if (seen == old) return before; \
      old = seen; \
    } \
  }
#define __KTUNE_ATOMIC_ADD_LONG \
  __device__ inline long double atomicAdd(long double* address, long double value) { \
    static bool is_locked; \
    while (__atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE)) {} \
    const long double before = *address; \
    *address = before + value; \
    __atomic_clear(&is_locked, __ATOMIC_RELEASE); \
    return before; \
  }
