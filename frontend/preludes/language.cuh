// CUDA's and HIP's language, for compilers that have it built in. The real headers take longer to
// read than a small kernel takes to compile. Functions are templates in a namespace of their own,
// so that they give way to a library's or the source's.
// clang-format off

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline
#define __inline_hint__
#define __grid_constant__
#define __maxnreg__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define assert(...) static_cast<void>(static_cast<bool>(__VA_ARGS__))

typedef decltype(sizeof 0) size_t;
typedef decltype((char*)0 - (char*)0) ptrdiff_t;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;

// HIP aligns vectors of 32 bytes to their size, and CUDA to 16.
#ifdef __AMDGCN__
#define __KTUNE_WIDEST 32
#else
#define __KTUNE_WIDEST 16
#endif
#define __KTUNE_VECTORS(name, T) \
  struct name##1 { T x; }; \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
  struct name##3 { T x, y, z; }; \
  struct alignas(sizeof(T) < 8 ? 4 * sizeof(T) : __KTUNE_WIDEST) name##4 { T x, y, z, w; }; \
  name##1 make_##name##1(T); \
  name##2 make_##name##2(T, T); \
  name##3 make_##name##3(T, T, T); \
  name##4 make_##name##4(T, T, T, T);
__KTUNE_VECTORS(char, signed char) __KTUNE_VECTORS(uchar, unsigned char)
__KTUNE_VECTORS(short, short) __KTUNE_VECTORS(ushort, unsigned short)
__KTUNE_VECTORS(int, int) __KTUNE_VECTORS(uint, unsigned)
__KTUNE_VECTORS(long, long) __KTUNE_VECTORS(ulong, unsigned long)
__KTUNE_VECTORS(longlong, long long) __KTUNE_VECTORS(ulonglong, unsigned long long)
__KTUNE_VECTORS(float, float) __KTUNE_VECTORS(double, double)
#undef __KTUNE_VECTORS

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
extern const uint3 threadIdx, blockIdx;
extern const dim3 blockDim, gridDim;
#ifdef __AMDGCN_WAVEFRONT_SIZE
constexpr int warpSize = __AMDGCN_WAVEFRONT_SIZE;
#else
constexpr int warpSize = 32;
#endif

// Where the compiler's own half precision is not in a header that could be read.
#ifdef __KTUNE_OWN_HALF__
struct __half {
  unsigned short bits;
  __half() = default;
  __half(float);
  operator float() const;
};
struct alignas(4) __half2 { __half x, y; };
#endif
#ifdef __HIP__
typedef __half half;
typedef __half2 half2;
typedef unsigned char uchar;
typedef struct __hip_texture* hipTextureObject_t;
typedef struct __hip_surface* hipSurfaceObject_t;
#endif

inline namespace __ktune_language {

#define __KTUNE_FUNCTION template <class = void>
#define __KTUNE_REAL(name) \
  template <class T, class... Rest> auto name(T x, Rest...) -> decltype(x * 1.0f); \
  __KTUNE_FUNCTION float name##f(float, ...);
#define __KTUNE_EACH(each, a, b, c, d, e, f) each(a) each(b) each(c) each(d) each(e) each(f)
__KTUNE_EACH(__KTUNE_REAL, acos, acosh, asin, asinh, atan, atan2)
__KTUNE_EACH(__KTUNE_REAL, atanh, cbrt, ceil, copysign, cos, cosh)
__KTUNE_EACH(__KTUNE_REAL, cospi, erf, erfc, exp, exp10, exp2)
__KTUNE_EACH(__KTUNE_REAL, expm1, fabs, fdim, floor, fma, fmax)
__KTUNE_EACH(__KTUNE_REAL, fmin, fmod, frexp, hypot, ilogb, ldexp)
__KTUNE_EACH(__KTUNE_REAL, lgamma, llrint, llround, log, log10, log1p)
__KTUNE_EACH(__KTUNE_REAL, log2, logb, lrint, lround, modf, nearbyint)
__KTUNE_EACH(__KTUNE_REAL, nextafter, pow, remainder, remquo, rint, round)
__KTUNE_EACH(__KTUNE_REAL, rsqrt, scalbn, sin, sincos, sincospi, sinh)
__KTUNE_EACH(__KTUNE_REAL, sinpi, sqrt, tan, tanh, tgamma, trunc)

#define __KTUNE_FLOAT(name) __KTUNE_FUNCTION float name(float, ...);
__KTUNE_EACH(__KTUNE_FLOAT, __expf, __exp10f, __logf, __log2f, __log10f, __powf)
__KTUNE_EACH(__KTUNE_FLOAT, __sinf, __cosf, __tanf, __sincosf, __fdividef, __saturatef)
__KTUNE_EACH(__KTUNE_FLOAT, __fadd_rn, __fsub_rn, __fmul_rn, __fdiv_rn, __fmaf_rn, __frcp_rn)
__KTUNE_EACH(__KTUNE_FLOAT, __fsqrt_rn, __frsqrt_rn, fdividef, __int_as_float, __uint_as_float, __int2float_rn)

#define __KTUNE_INT(name) template <class T, class... Rest> int name(T, Rest...);
__KTUNE_EACH(__KTUNE_INT, isfinite, isinf, isnan, signbit, __float_as_int, __float_as_uint)
__KTUNE_EACH(__KTUNE_INT, __popc, __popcll, __clz, __clzll, __ffs, __ffsll)
__KTUNE_EACH(__KTUNE_INT, __mul24, __umul24, __mulhi, __umulhi, __brev, __float2int_rn)
__KTUNE_EACH(__KTUNE_INT, __syncthreads_count, __syncthreads_and, __syncthreads_or, __any_sync, __all_sync, __ballot_sync)

#define __KTUNE_ATOMIC(name) template <class T, class... Rest> T name(T*, Rest...);
__KTUNE_EACH(__KTUNE_ATOMIC, atomicAdd, atomicSub, atomicExch, atomicMin, atomicMax, atomicCAS)
__KTUNE_EACH(__KTUNE_ATOMIC, atomicInc, atomicDec, atomicAnd, atomicOr, atomicXor, atomicAdd_block)

#define __KTUNE_SHUFFLE(name) template <class T> T name(unsigned, T, int, int = 32);
__KTUNE_SHUFFLE(__shfl_sync) __KTUNE_SHUFFLE(__shfl_up_sync)
__KTUNE_SHUFFLE(__shfl_down_sync) __KTUNE_SHUFFLE(__shfl_xor_sync)

#define __KTUNE_SAME(name) template <class T, class... Rest> auto name(T x, Rest... rest) -> decltype((x * ... * rest));
__KTUNE_EACH(__KTUNE_SAME, min, max, abs, labs, llabs, umin)
#ifdef __HIP__
__KTUNE_EACH(__KTUNE_SAME, __shfl, __shfl_up, __shfl_down, __shfl_xor, __ballot, __any)
#endif

#define __KTUNE_VOID(name) __KTUNE_FUNCTION void name(unsigned = 0);
__KTUNE_EACH(__KTUNE_VOID, __syncthreads, __syncwarp, __threadfence, __threadfence_block, __threadfence_system, __trap)
__KTUNE_VOID(__barrier_sync)

#define __KTUNE_TEXTURE(name) template <class T, class... Rest> T name(Rest...);
__KTUNE_EACH(__KTUNE_TEXTURE, tex1Dfetch, tex1D, tex2D, tex3D, tex1DLayered, tex2DLayered)

template <class T> T __ldg(const T*);
__KTUNE_FUNCTION unsigned __activemask();
__KTUNE_FUNCTION long long clock64();
__KTUNE_FUNCTION int printf(const char*, ...);
__KTUNE_FUNCTION void* malloc(size_t);
__KTUNE_FUNCTION void free(void*);
__KTUNE_FUNCTION void* memcpy(void*, const void*, size_t);
__KTUNE_FUNCTION void* memset(void*, int, size_t);

}  // namespace __ktune_language
