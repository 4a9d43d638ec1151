// OpenCL twins of the kernels with barriers: the same steps, line for line.

#ifdef ROWS  // kernels/matmul.cu
#define TILE_WIDTH block_size_x
#define TILE_HEIGHT (block_size_y * ROWS)
#define SLICE_DEPTH 32

__kernel void matmul(__global const float* restrict a, __global const float* restrict b,
                     __global float* restrict c, int m, int n, int k) {
  __local float a_slice[TILE_HEIGHT][SLICE_DEPTH];
  __local float b_slice[SLICE_DEPTH][TILE_WIDTH];

  const int tx = get_local_id(0);
  const int ty = get_local_id(1);
  const int column = get_group_id(0) * TILE_WIDTH + tx;
  const int top = get_group_id(1) * TILE_HEIGHT;

  float sums[ROWS] = {0};
  for (int start = 0; start < k; start += SLICE_DEPTH) {
    for (int y = ty; y < TILE_HEIGHT; y += block_size_y) {
      for (int x = tx; x < SLICE_DEPTH; x += block_size_x) {
        a_slice[y][x] = top + y < m && start + x < k ? a[(top + y) * k + start + x] : 0.0f;
      }
    }
    for (int y = ty; y < SLICE_DEPTH; y += block_size_y) {
      b_slice[y][tx] = start + y < k && column < n ? b[(start + y) * n + column] : 0.0f;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll
    for (int i = 0; i < SLICE_DEPTH; ++i) {
      const float factor = b_slice[i][tx];
#pragma unroll
      for (int r = 0; r < ROWS; ++r) sums[r] += a_slice[ty * ROWS + r][i] * factor;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  for (int r = 0; r < ROWS; ++r) {
    const int row = top + ty * ROWS + r;
    if (row < m && column < n) c[row * n + column] = sums[r];
  }
}
#endif

#ifdef ITEMS  // kernels/reduce.cu
__kernel void reduce(__global const float* restrict values, __global float* restrict sums, int n) {
  __local float partial[block_size_x];
  const int thread = get_local_id(0);
  const long first = (long)get_group_id(0) * block_size_x * ITEMS + thread;

  float sum = 0;
#pragma unroll 8
  for (int item = 0; item < ITEMS; ++item) {
    const long i = first + item * block_size_x;
    if (i < n) sum += values[i];
  }
  partial[thread] = sum;

  for (int active = block_size_x / 2; active > 0; active /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread < active) partial[thread] += partial[thread + active];
  }
  if (thread == 0) sums[get_group_id(0)] = partial[0];
}
#endif
