#include "water.cuh"

/// For each block, the largest sum of a cell's wave speeds along x and y. A block covers
/// block_size_x columns of ROWS rows.
__global__ void fastest_wave(float* speeds, Basin basin) {
  __shared__ float fastest[block_size_x];
  const int lane = threadIdx.x;
  const int x = blockIdx.x * block_size_x + lane;
  const int first = blockIdx.y * ROWS;

  float speed = 0;
  for (int y = first; x < basin.nx && y < first + ROWS && y < basin.ny; ++y) {
    const Water water = load_cell(basin, x, y);
    speed = fmaxf(speed, speed_x(water, basin.gravity) + speed_x(transposed(water), basin.gravity));
  }
  fastest[lane] = speed;

  for (int stride = block_size_x / 2; stride > 0; stride /= 2) {
    __syncthreads();
    if (lane < stride) fastest[lane] = fmaxf(fastest[lane], fastest[lane + stride]);
  }
  if (lane == 0) speeds[blockIdx.y * gridDim.x + blockIdx.x] = fastest[0];
}
