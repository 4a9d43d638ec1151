#include "shallow_water.h"

// One time step on an nx by ny grid of square cells.
__global__ void shallow_water(const float* __restrict__ h, const float* __restrict__ hu,
                              const float* __restrict__ hv, float* __restrict__ next_h,
                              float* __restrict__ next_hu, float* __restrict__ next_hv, int nx,
                              int ny, float dt_over_dx) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= nx || y >= ny) return;

  const Water next = water_step(h, hu, hv, x, y, nx, ny, dt_over_dx);
  next_h[y * nx + x] = next.h;
  next_hu[y * nx + x] = next.hu;
  next_hv[y * nx + x] = next.hv;
}
