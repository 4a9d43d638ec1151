// CUDA kernels for gpu_test.cpp, in one source so that they take one compile.
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#define T float
#define N 64
#define Kernel 1
#define work 2

__global__ void count(int* out) {
  const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  __syncthreads();
  out[block * blockDim.x * blockDim.y * blockDim.z + thread] += 1;
}

// Threads return before, between and after those that meet.
__global__ void early(int* out) {
  const int t = threadIdx.x;
  if (t < 3 || t % 5 == 0) return;
  const int all = __syncthreads_count(1);
  if (t >= 40) return;
  const int rest = __syncthreads_count(t % 2);
  out[t] = all * 10000 + rest * 100 + __syncthreads_and(t < 40) * 10 + __syncthreads_or(t == 0);
}

__shared__ int at_file_scope[N];

__device__ __noinline__ int neighbour(int value) {
  static __shared__ int values[N];
  values[threadIdx.x] = value;
  __syncthreads();
  return values[(threadIdx.x + 1) % N];
}

__global__ void __launch_bounds__(N, 2) pass_on(int* __restrict__ scratch, int* __restrict__ out) {
  at_file_scope[threadIdx.x] = neighbour(threadIdx.x);
  scratch[0] = -1;
  __syncthreads();
  if (threadIdx.x == 7) scratch[0] = 1000;
  __syncthreads();
  out[threadIdx.x] = at_file_scope[(threadIdx.x + 1) % N] + scratch[0];
}

namespace space {

extern __shared__ unsigned char bytes[];
extern __shared__ unsigned char bytes[];
__device__ int hits = 5, table[2] = {1, 2};

template <class Value, int Threads>
static __global__ void __launch_bounds__(Threads > 1 ? Threads : 1) reverse(Value* data) {
  extern __shared__ __align__(16) Value values[];
  values[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = reinterpret_cast<Value*>(bytes)[blockDim.x - 1 - threadIdx.x];
}

}  // namespace space

__constant__ float2 offset;
__constant__ const int fixed = 3;

__global__ void variables(T* out) { *out = offset.y + space::hits++ + space::table[1] + fixed; }

// Counts on a warp running in lockstep, as many older kernels do.
__global__ void lockstep(int* out) {
  __shared__ int sums[N];
  __shared__ volatile int scan[32];
  const int t = threadIdx.x;
  sums[t] = t;
  __syncthreads();
  if (t >= 32) return;
  volatile int* v = sums;
  for (int step = 32; step > 0; step /= 2) v[t] += v[t + step];
  scan[t] = 1;
  for (int step = 1; step < 32; step *= 2) {
    if (t >= step) scan[t] += scan[t - step];
  }
  out[t] = t == 0 ? v[0] : scan[t];
}

__global__ void warps(unsigned* out) {
  const unsigned t = threadIdx.x, all = ~0u;
  out += 8 * t;
  out[0] = __shfl_sync(all, t, 3, 8);
  out[1] = __shfl_up_sync(all, double(t), 2);
  out[2] = __shfl_down_sync(all, t, 1, 4);
  out[3] = __ballot_sync(all, t % 2);
  out[4] = t % 2 ? __shfl_xor_sync(0xaaaaaaaa, t, 2) : __all_sync(0x55555555, t < 32);
  if (t % 32 < 4) out[5] = __activemask();
  out[6] = __ballot(1);
  __syncwarp();
}

__global__ void atomics(int* whole, unsigned* wrapped, double* sum, unsigned long long* wide) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(whole, 1);
  atomicMin(whole + 1, -i);
  atomicInc(wrapped, 99);
  atomicAdd(sum, 0.5f);
  unsigned long long seen = 0, old;
  while ((old = atomicCAS(wide, seen, seen + 3)) != seen) seen = old;
}

// Gives the line of the first check that fails.
__global__ void maths(int* line, T one) {
#define CHECK(...) \
  if (!(__VA_ARGS__) && *line == 0) *line = __LINE__
  static_assert(sizeof(sqrt(one)) == 4 && sizeof(pow(one, 2)) == 4 && sizeof(sqrt(2)) == 8);
  static_assert(alignof(float4) == 16 && alignof(char4) == 4 && sizeof(float3) == 12);
  T sine, cosine;
  sincospif(1.5f * one, &sine, &cosine);
  CHECK(sine == -1 && cosine == 0 && rsqrtf(4 * one) == 0.5f && __expf(0) == 1);
  CHECK(abs(-1.5f) == 1.5f && min(-1, 2u) == 2 && max(one, NAN) == 1 && isnan(NAN * one));
  CHECK(fmaxf(one, NAN) == 1 && fmin(NAN * one, 2.0) == 2 && fmin(one, -one) == -1);
  CHECK(__clz(0) == 32 && __popc(7) == 3 && __brev(6) == 0x60000000 && __mul24(-2, 3) == -6);
  CHECK(__float2int_rn(2.5f) == 2 && __float2int_rz(1e20f) == INT_MAX && __float2uint_rd(-1) == 0);
  CHECK(__float_as_int(one) == 0x3f800000 && __byte_perm(0x0201, 0x05, 0x3410) == 0x050201);
  CHECK(__fadd_rn(__fmul_rn(one + 0x1p-20f, one - 0x1p-20f), -1) == 0);
  CHECK(__half_as_ushort(__float2half(one)) == 0x3c00 && __half2float(half(65520.0)) == INFINITY);
  CHECK(float(half(2049.0)) == 2048 && float(half(0x1p-24)) == 0x1p-24f);
  CHECK(float(half(one) + half(-2.5)) == -1.5f && __hlt(half(1), half(2)));
}

__global__ void faults(int kind) {
  __syncthreads();
  if (blockIdx.x != 5) return;
  assert(kind != 1 || threadIdx.x != 9);
  if (kind == 2 && threadIdx.x == 9) throw 1;
  if (kind == 3 && threadIdx.x < 16) __syncwarp();
  if (kind == 4 && threadIdx.x < 16) __syncthreads();
  __syncthreads();
}
