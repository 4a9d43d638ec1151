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
#include <__ktune/hip_vectors.cuh>
#endif
