#include "water.cuh"

__device__ inline Water mirrored_x(Water water) { return {water.h, -water.hu, water.hv}; }

__device__ inline Water mirrored_y(Water water) { return {water.h, water.hu, -water.hv}; }

/// Sets each ghost cell to a neighbour's row, or at a wall to the mirror image of the cell within.
/// The first nx threads do the south and north sides, and the next ny the west and east.
__global__ void set_ghosts(Basin basin, const float* halo, bool south_wall, bool north_wall) {
  const int nx = basin.nx;
  const int ny = basin.ny;
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = x - nx;
  if (x < nx) {
    store_cell(basin, x, -1,
               south_wall ? mirrored_y(load_cell(basin, x, 0)) : load_halo(halo, nx, 0, x));
    store_cell(basin, x, ny,
               north_wall ? mirrored_y(load_cell(basin, x, ny - 1)) : load_halo(halo, nx, 1, x));
  } else if (y < ny) {
    store_cell(basin, -1, y, mirrored_x(load_cell(basin, 0, y)));
    store_cell(basin, nx, y, mirrored_x(load_cell(basin, nx - 1, y)));
  }
}
