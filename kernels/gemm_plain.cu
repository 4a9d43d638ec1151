// What gemm.cu computes, with no tensor cores and no tensor maps, for checking it.

#include <cuda_bf16.h>

constexpr int tile = 16;

__global__ void gemm_plain(const __nv_bfloat16* a, const __nv_bfloat16* b, __nv_bfloat16* c, int m,
                           int n, int k) {
  __shared__ float a_slice[tile][tile + 1];
  __shared__ float b_slice[tile][tile + 1];
  const int x = threadIdx.x, y = threadIdx.y;
  const long long top = blockIdx.y * tile, left = blockIdx.x * tile;

  float sum = 0;
  for (int start = 0; start < k; start += tile) {
    const int i = start + x;
    a_slice[y][x] = top + y < m && i < k ? __bfloat162float(a[(top + y) * k + i]) : 0.0f;
    b_slice[y][x] = left + y < n && i < k ? __bfloat162float(b[(left + y) * k + i]) : 0.0f;
    __syncthreads();
    for (int j = 0; j < tile; ++j) sum += a_slice[y][j] * b_slice[x][j];
    __syncthreads();
  }
  if (top + y < m && left + x < n) c[(top + y) * n + left + x] = __float2bfloat16(sum);
}
