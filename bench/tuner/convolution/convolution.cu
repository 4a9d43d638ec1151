// A block stages its patch of the input in shared memory, and each thread then works out
// tile_size_x by tile_size_y outputs. Two columns of the filter at a time are unrolled over the
// whole tile, so that loads are shared. That makes it slow to compile.

#define SIDE 17
#define PATCH_WIDTH (block_size_x * tile_size_x + SIDE - 1)
#define PATCH_HEIGHT (block_size_y * tile_size_y + SIDE - 1)

__constant__ float d_filter[SIDE * SIDE];

// The input is larger than the output by SIDE - 1 in each dimension.
extern "C" __global__ void __launch_bounds__((block_size_x) * (block_size_y))
    convolution(float* output, const float* input, int width, int height) {
  __shared__ float patch[PATCH_HEIGHT][PATCH_WIDTH];
  const int left = blockIdx.x * block_size_x * tile_size_x;
  const int top = blockIdx.y * block_size_y * tile_size_y;
  const int pitch = width + SIDE - 1;

  for (int y = threadIdx.y; y < PATCH_HEIGHT; y += block_size_y) {
    for (int x = threadIdx.x; x < PATCH_WIDTH; x += block_size_x) {
      const bool inside = left + x < pitch && top + y < height + SIDE - 1;
      patch[y][x] = inside ? input[(top + y) * pitch + left + x] : 0.0f;
    }
  }
  __syncthreads();

  const int first_row = threadIdx.y * tile_size_y;
  const float* corner = &patch[first_row][threadIdx.x];
  float sums[tile_size_y][tile_size_x] = {};
#pragma unroll 2
  for (int dx = 0; dx < SIDE; ++dx) {
#pragma unroll
    for (int dy = 0; dy < SIDE; ++dy) {
#pragma unroll
      for (int j = 0; j < tile_size_y; ++j) {
#pragma unroll
        for (int i = 0; i < tile_size_x; ++i) {
          sums[j][i] +=
              corner[(j + dy) * PATCH_WIDTH + i * block_size_x + dx] * d_filter[dy * SIDE + dx];
        }
      }
    }
  }

#pragma unroll
  for (int j = 0; j < tile_size_y; ++j) {
#pragma unroll
    for (int i = 0; i < tile_size_x; ++i) {
      const int x = left + threadIdx.x + i * block_size_x;
      const int y = top + first_row + j;
      if (x < width && y < height) output[y * width + x] = sums[j][i];
    }
  }
}
