// HIP, unlike CUDA, gives its vectors arithmetic. A source's own operators take precedence.
#pragma once

namespace __ktune {

template <class V>
struct Vector {};

}  // namespace __ktune

#define __KTUNE_VECTOR(V, n)        \
  template <>                       \
  struct __ktune::Vector<V> {       \
    using Type = V;                 \
    using Element = decltype(V::x); \
    static constexpr int size = n;  \
  };
#define __KTUNE_FAMILY(name) \
  __KTUNE_VECTOR(name##1, 1) \
  __KTUNE_VECTOR(name##2, 2) __KTUNE_VECTOR(name##3, 3) __KTUNE_VECTOR(name##4, 4)

// clang-format off
__KTUNE_FAMILY(char) __KTUNE_FAMILY(uchar) __KTUNE_FAMILY(short) __KTUNE_FAMILY(ushort)
__KTUNE_FAMILY(int) __KTUNE_FAMILY(uint) __KTUNE_FAMILY(long) __KTUNE_FAMILY(ulong)
__KTUNE_FAMILY(longlong) __KTUNE_FAMILY(ulonglong) __KTUNE_FAMILY(float) __KTUNE_FAMILY(double)

#define __KTUNE_VECTOR_OPERATOR(op)                                     \
  template <class V, class Traits = __ktune::Vector<V>, int = Traits::size> \
  constexpr V& operator op##=(V& a, const V& b) {                       \
    a.x op##= b.x;                                                      \
    if constexpr (Traits::size > 1) a.y op##= b.y;                      \
    if constexpr (Traits::size > 2) a.z op##= b.z;                      \
    if constexpr (Traits::size > 3) a.w op##= b.w;                      \
    return a;                                                           \
  }                                                                     \
  template <class V>                                                    \
  constexpr V& operator op##=(V& a, typename __ktune::Vector<V>::Element b) { \
    return a op##= __ktune::splat<V>(b);                                \
  }                                                                     \
  template <class V, int = __ktune::Vector<V>::size>                    \
  constexpr V operator op(V a, const V& b) { return a op##= b; }        \
  template <class V>                                                    \
  constexpr V operator op(V a, typename __ktune::Vector<V>::Element b) { return a op##= b; } \
  template <class V>                                                    \
  constexpr V operator op(typename __ktune::Vector<V>::Element a, const V& b) { \
    return __ktune::splat<V>(a) op b;                                   \
  }

namespace __ktune {

template <class V, class T>
constexpr V splat(T value) {
  if constexpr (Vector<V>::size == 1) return {value};
  if constexpr (Vector<V>::size == 2) return {value, value};
  if constexpr (Vector<V>::size == 3) return {value, value, value};
  if constexpr (Vector<V>::size == 4) return {value, value, value, value};
}

}  // namespace __ktune

__KTUNE_VECTOR_OPERATOR(+)
__KTUNE_VECTOR_OPERATOR(-)
__KTUNE_VECTOR_OPERATOR(*)
__KTUNE_VECTOR_OPERATOR(/)
// clang-format on

template <class V, int = __ktune::Vector<V>::size>
constexpr V operator-(V a) {
  return a *= -1;
}
