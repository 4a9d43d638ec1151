// Filters a w by h image with a square of weights, RADIUS pixels each way. weights[0] applies to
// the upper left neighbour, and the image's edge pixels repeat beyond it.
//
// A thread computes TILE pixels of one column, and reads each input once for all of them.

#include <hip/hip_runtime.h>

constexpr int side = 2 * RADIUS + 1;

__device__ inline int nearest_index(int index, int count) {
  return index < 0 ? 0 : index < count ? index : count - 1;
}

__global__ void convolution(const float* __restrict__ in, const float* __restrict__ weights,
                            float* __restrict__ out, int w, int h) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int top = (blockIdx.y * blockDim.y + threadIdx.y) * TILE;
  if (x >= w || top >= h) return;

  float sums[TILE] = {};
#pragma unroll
  for (int row = 0; row < TILE + side - 1; ++row) {
    const float* line = in + nearest_index(top + row - RADIUS, h) * w;
#pragma unroll
    for (int column = 0; column < side; ++column) {
      const float pixel = line[nearest_index(x + column - RADIUS, w)];
#pragma unroll
      for (int t = 0; t < TILE; ++t) {
        if (row >= t && row - t < side) sums[t] += pixel * weights[(row - t) * side + column];
      }
    }
  }

  for (int t = 0; t < TILE; ++t) {
    if (top + t < h) out[(top + t) * w + x] = sums[t];
  }
}
