// A tiled product and two reductions as textbooks write them: unsigned indices, a block size that
// is known only at the launch, dynamic shared memory, and shuffles in a function of their own.

#define TILE 16

__global__ void tiled_product(const float* a, const float* b, float* c, int n) {
  __shared__ float as[TILE][TILE];
  __shared__ float bs[TILE][TILE];
  int row = blockIdx.y * TILE + threadIdx.y;
  int column = blockIdx.x * TILE + threadIdx.x;
  float sum = 0;
  for (int t = 0; t < (n + TILE - 1) / TILE; t++) {
    if (row < n && t * TILE + threadIdx.x < n) {
      as[threadIdx.y][threadIdx.x] = a[row * n + t * TILE + threadIdx.x];
    } else {
      as[threadIdx.y][threadIdx.x] = 0;
    }
    if (column < n && t * TILE + threadIdx.y < n) {
      bs[threadIdx.y][threadIdx.x] = b[(t * TILE + threadIdx.y) * n + column];
    } else {
      bs[threadIdx.y][threadIdx.x] = 0;
    }
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += as[threadIdx.y][k] * bs[k][threadIdx.x];
    __syncthreads();
  }
  if (row < n && column < n) c[row * n + column] = sum;
}

__global__ void tree_sum(const float* in, float* out, unsigned n) {
  extern __shared__ float partial[];
  unsigned tid = threadIdx.x;
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  partial[tid] = i < n ? in[i] : 0;
  __syncthreads();
  for (unsigned s = blockDim.x / 2; s > 0; s >>= 1) {
    if (tid < s) partial[tid] += partial[tid + s];
    __syncthreads();
  }
  if (tid == 0) out[blockIdx.x] = partial[0];
}

template <class T>
__device__ T warp_sum(T value) {
  for (int offset = warpSize / 2; offset > 0; offset /= 2) {
    value += __shfl_down_sync(0xffffffff, value, offset);
  }
  return value;
}

__global__ void shuffle_sum(const float* in, float* out, unsigned n) {
  __shared__ float partial[32];
  unsigned tid = threadIdx.x;
  float sum = 0;
  for (unsigned i = blockIdx.x * blockDim.x + tid; i < n; i += blockDim.x * gridDim.x) sum += in[i];
  sum = warp_sum(sum);
  if (tid % 32 == 0) partial[tid / 32] = sum;
  __syncthreads();
  if (tid < 32) {
    sum = warp_sum(tid < blockDim.x / 32 ? partial[tid] : 0);
    if (tid == 0) out[blockIdx.x] = sum;
  }
}
