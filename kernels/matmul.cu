// c = a * b, for row-major a (m by k), b (k by n) and c (m by n).
//
// A block computes a tile of c, with ROWS elements of one column in each thread. It walks along k,
// staging a slice of a and of b in shared memory at each step.

constexpr int tile_width = block_size_x;
constexpr int tile_height = block_size_y * ROWS;
constexpr int slice_depth = 32;

__global__ void matmul(const float* __restrict__ a, const float* __restrict__ b,
                       float* __restrict__ c, int m, int n, int k) {
  __shared__ float a_slice[tile_height][slice_depth];
  __shared__ float b_slice[slice_depth][tile_width];

  const int tx = threadIdx.x;
  const int ty = threadIdx.y;
  const int column = blockIdx.x * tile_width + tx;
  const int top = blockIdx.y * tile_height;

  float sums[ROWS] = {};
  for (int start = 0; start < k; start += slice_depth) {
    // Zeros stand in beyond the edges, so that every thread reaches the barriers.
    for (int y = ty; y < tile_height; y += block_size_y) {
      for (int x = tx; x < slice_depth; x += block_size_x) {
        a_slice[y][x] = top + y < m && start + x < k ? a[(top + y) * k + start + x] : 0.0f;
      }
    }
    for (int y = ty; y < slice_depth; y += block_size_y) {
      b_slice[y][tx] = start + y < k && column < n ? b[(start + y) * n + column] : 0.0f;
    }
    __syncthreads();

#pragma unroll
    for (int i = 0; i < slice_depth; ++i) {
      const float factor = b_slice[i][tx];
#pragma unroll
      for (int r = 0; r < ROWS; ++r) sums[r] += a_slice[ty * ROWS + r][i] * factor;
    }
    __syncthreads();
  }

  for (int r = 0; r < ROWS; ++r) {
    const int row = top + ty * ROWS + r;
    if (row < m && column < n) c[row * n + column] = sums[r];
  }
}
