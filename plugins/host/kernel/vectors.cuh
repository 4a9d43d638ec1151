// The built-in vector types, laid out as on a GPU.
#pragma once

#define __KTUNE_VECTORS(name, T)                                                \
  struct name##1 { T x; };                                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  constexpr name##1 make_##name##1(T x) { return {x}; }                         \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }                 \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }         \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

__KTUNE_VECTORS(char, signed char)
__KTUNE_VECTORS(uchar, unsigned char)
__KTUNE_VECTORS(short, short)
__KTUNE_VECTORS(ushort, unsigned short)
__KTUNE_VECTORS(int, int)
__KTUNE_VECTORS(uint, unsigned)
__KTUNE_VECTORS(long, long)
__KTUNE_VECTORS(ulong, unsigned long)
__KTUNE_VECTORS(longlong, long long)
__KTUNE_VECTORS(ulonglong, unsigned long long)
__KTUNE_VECTORS(float, float)
__KTUNE_VECTORS(double, double)

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

#ifdef __HIPCC__
// HIP, unlike CUDA, gives its vectors arithmetic.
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
#endif
