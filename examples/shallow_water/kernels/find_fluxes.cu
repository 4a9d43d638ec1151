#include "fluxes.cuh"

__device__ inline Water flux_x(Water water, float gravity) {
  const float u = water.hu / water.h;
  return {water.hu, water.hu * u + 0.5f * gravity * water.h * water.h, water.hv * u};
}

/// Rusanov's flux through the face between two cells.
__device__ inline Water face_x(Water left, Water right, float gravity) {
  const Water a = flux_x(left, gravity);
  const Water b = flux_x(right, gravity);
  const float speed = fmaxf(speed_x(left, gravity), speed_x(right, gravity));
  return {0.5f * (a.h + b.h - speed * (right.h - left.h)),
          0.5f * (a.hu + b.hu - speed * (right.hu - left.hu)),
          0.5f * (a.hv + b.hv - speed * (right.hv - left.hv))};
}

__device__ inline Water face_y(Water below, Water above, float gravity) {
  return transposed(face_x(transposed(below), transposed(above), gravity));
}

/// What flows into each cell from the west and from the south, and through the last faces.
__global__ void find_fluxes(Basin basin, float* fluxes) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > basin.nx || y > basin.ny) return;

  const Water here = load_cell(basin, x, y);
  if (y < basin.ny)
    store_flux(fluxes, basin, west, x, y, face_x(load_cell(basin, x - 1, y), here, basin.gravity));
  if (x < basin.nx)
    store_flux(fluxes, basin, south, x, y, face_y(load_cell(basin, x, y - 1), here, basin.gravity));
}
