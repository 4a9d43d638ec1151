#include "water.cuh"

/// Gathers the strip's first and last rows, for its neighbours.
__global__ void pack_halo(float* halo, Basin basin) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= basin.nx) return;

  store_halo(halo, basin.nx, 0, x, load_cell(basin, x, 0));
  store_halo(halo, basin.nx, 1, x, load_cell(basin, x, basin.ny - 1));
}
