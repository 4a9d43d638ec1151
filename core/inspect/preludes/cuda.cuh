// What CUDA's and HIP's headers would declare, as far as signatures need it.
// A structure here whose first member is called x counts as a vector of that member's type.
// Each declaration has a line of its own, since one that clashes with the user's is blanked.
// clang-format off

// The annotation stays even where an error makes clang drop the attribute.
#define __global__ __attribute__((global, annotate("ktune_kernel")))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __device__
#define __forceinline__ inline
#define __noinline__
#define __inline_hint__
#define __grid_constant__
#define __cluster_dims__(...)
#define __maxnreg__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];

// No version of libclang exposes this attribute's arguments, so they travel as text.
#define __KTUNE_TEXT(...) #__VA_ARGS__
#define launch_bounds(...) annotate("ktune_bounds " __KTUNE_TEXT(__VA_ARGS__))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
template <class... Rest> constexpr long long __ktune_first(long long first, Rest...) { return first; }

// libclang 16 crashes when it prints an attribute whose optional argument is left out.
#define amdgpu_waves_per_eu(...)

// HIP aligns vectors of 32 bytes to their size, and CUDA to 16.
#if defined(__HIPCC__) && !defined(__CUDACC__)
#define __KTUNE_WIDEST 32
#else
#define __KTUNE_WIDEST 16
#endif

struct char1 { signed char x; };
struct alignas(2) char2 { signed char x, y; };
struct char3 { signed char x, y, z; };
struct alignas(4) char4 { signed char x, y, z, w; };
struct uchar1 { unsigned char x; };
struct alignas(2) uchar2 { unsigned char x, y; };
struct uchar3 { unsigned char x, y, z; };
struct alignas(4) uchar4 { unsigned char x, y, z, w; };
struct short1 { short x; };
struct alignas(4) short2 { short x, y; };
struct short3 { short x, y, z; };
struct alignas(8) short4 { short x, y, z, w; };
struct ushort1 { unsigned short x; };
struct alignas(4) ushort2 { unsigned short x, y; };
struct ushort3 { unsigned short x, y, z; };
struct alignas(8) ushort4 { unsigned short x, y, z, w; };
struct int1 { int x; };
struct alignas(8) int2 { int x, y; };
struct int3 { int x, y, z; };
struct alignas(16) int4 { int x, y, z, w; };
struct uint1 { unsigned x; };
struct alignas(8) uint2 { unsigned x, y; };
struct uint3 { unsigned x, y, z; };
struct alignas(16) uint4 { unsigned x, y, z, w; };
struct long1 { long x; };
struct alignas(16) long2 { long x, y; };
struct long3 { long x, y, z; };
struct alignas(__KTUNE_WIDEST) long4 { long x, y, z, w; };
struct ulong1 { unsigned long x; };
struct alignas(16) ulong2 { unsigned long x, y; };
struct ulong3 { unsigned long x, y, z; };
struct alignas(__KTUNE_WIDEST) ulong4 { unsigned long x, y, z, w; };
struct longlong1 { long long x; };
struct alignas(16) longlong2 { long long x, y; };
struct longlong3 { long long x, y, z; };
struct alignas(__KTUNE_WIDEST) longlong4 { long long x, y, z, w; };
struct ulonglong1 { unsigned long long x; };
struct alignas(16) ulonglong2 { unsigned long long x, y; };
struct ulonglong3 { unsigned long long x, y, z; };
struct alignas(__KTUNE_WIDEST) ulonglong4 { unsigned long long x, y, z, w; };
struct float1 { float x; };
struct alignas(8) float2 { float x, y; };
struct float3 { float x, y, z; };
struct alignas(16) float4 { float x, y, z, w; };
struct double1 { double x; };
struct alignas(16) double2 { double x, y; };
struct double3 { double x, y, z; };
struct alignas(__KTUNE_WIDEST) double4 { double x, y, z, w; };
struct alignas(16) long4_16a { long x, y, z, w; };
struct alignas(32) long4_32a { long x, y, z, w; };
struct alignas(16) ulong4_16a { unsigned long x, y, z, w; };
struct alignas(32) ulong4_32a { unsigned long x, y, z, w; };
struct alignas(16) longlong4_16a { long long x, y, z, w; };
struct alignas(32) longlong4_32a { long long x, y, z, w; };
struct alignas(16) ulonglong4_16a { unsigned long long x, y, z, w; };
struct alignas(32) ulonglong4_32a { unsigned long long x, y, z, w; };
struct alignas(16) double4_16a { double x, y, z, w; };
struct alignas(32) double4_32a { double x, y, z, w; };
struct dim3 { unsigned x, y, z; };

struct __half { unsigned short bits; };
struct alignas(4) __half2 { __half x, y; };
struct __nv_bfloat16 { unsigned short bits; };
struct alignas(4) __nv_bfloat162 { __nv_bfloat16 x, y; };
struct __nv_fp8_e4m3 { unsigned char bits; };
struct __nv_fp8_e5m2 { unsigned char bits; };
typedef __half half;
typedef __half2 half2;
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat16 hip_bfloat16;
typedef __nv_bfloat16 __hip_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
typedef __nv_bfloat162 __hip_bfloat162;
typedef float2 cuComplex;
typedef float2 cuFloatComplex;
typedef float2 hipComplex;
typedef float2 hipFloatComplex;
typedef double2 cuDoubleComplex;
typedef double2 hipDoubleComplex;
typedef unsigned long long cudaTextureObject_t;
typedef unsigned long long cudaSurfaceObject_t;
typedef unsigned long long hipTextureObject_t;
typedef unsigned long long hipSurfaceObject_t;

// Bodies are parsed only to find their ends. These spare most lines an error, which takes time.
extern const __device__ struct { unsigned x, y, z; } threadIdx, blockIdx, blockDim, gridDim;
__device__ void __syncthreads();

namespace cooperative_groups {}
namespace cuda { namespace std { using namespace ::std; } }
