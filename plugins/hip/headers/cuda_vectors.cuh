// CUDA's vectors are plain structures, so its sources define their own arithmetic. HIP's have that
// as members, and each use would be ambiguous. These take their names, and keep their layout.
#include <hip/hip_fp16.h>

// clang-format off
#define __KTUNE_PLAIN(V, T, members, parameters, ...)                                        \
  struct alignas(V) __ktune_##V {                                                            \
    T __VA_ARGS__;                                                                           \
    __host__ __device__ operator V() const { return V(__VA_ARGS__); }                        \
    members                                                                                  \
  };                                                                                         \
  __host__ __device__ inline __ktune_##V __ktune_make_##V parameters { return {__VA_ARGS__}; } \
  __device__ inline __ktune_##V __ldg(const __ktune_##V* from) { return *from; }
#define __KTUNE_FAMILY(name, T, members3)                                  \
  __KTUNE_PLAIN(name##1, T, , (T x), x)                                    \
  __KTUNE_PLAIN(name##2, T, , (T x, T y), x, y)                            \
  __KTUNE_PLAIN(name##3, T, members3, (T x, T y, T z), x, y, z)            \
  __KTUNE_PLAIN(name##4, T, , (T x, T y, T z, T w), x, y, z, w)
__KTUNE_FAMILY(char, signed char, )
__KTUNE_FAMILY(uchar, unsigned char, )
__KTUNE_FAMILY(short, short, )
__KTUNE_FAMILY(ushort, unsigned short, )
__KTUNE_FAMILY(int, int, )
__KTUNE_FAMILY(uint, unsigned, __host__ __device__ operator dim3() const { return dim3(x, y, z); })
__KTUNE_FAMILY(long, long, )
__KTUNE_FAMILY(ulong, unsigned long, )
__KTUNE_FAMILY(longlong, long long, )
__KTUNE_FAMILY(ulonglong, unsigned long long, )
__KTUNE_FAMILY(float, float, )
__KTUNE_FAMILY(double, double, )
#undef __KTUNE_FAMILY
#undef __KTUNE_PLAIN

__device__ inline __ktune_float2 __ktune_half22float2(__half2 pair) {
  return {__low2float(pair), __high2float(pair)};
}
#define __half22float2 __ktune_half22float2

// A macro cannot define macros, so the plugin appends the renaming.
