// How a strip of the basin is stored.

#pragma once

struct Water {
  float h, hu, hv;  ///< The depth, and the momentum along x and along y.
};

/// Each array has nx by ny cells within a ring of ghost cells, so x runs from -1 to nx, and y from
/// -1 to ny.
struct Basin {
  float* h;
  float* hu;
  float* hv;
  int nx, ny;
  float gravity;
};

__device__ inline Water load_cell(const Basin& basin, int x, int y) {
  const int i = (y + 1) * (basin.nx + 2) + x + 1;
  return {basin.h[i], basin.hu[i], basin.hv[i]};
}

__device__ inline void store_cell(const Basin& basin, int x, int y, Water water) {
  const int i = (y + 1) * (basin.nx + 2) + x + 1;
  basin.h[i] = water.h;
  basin.hu[i] = water.hu;
  basin.hv[i] = water.hv;
}

/// A halo is two rows of nx cells, for the south side (0) and the north (1), each in three planes.
__device__ inline Water load_halo(const float* halo, int nx, int side, int x) {
  const int i = 3 * side * nx + x;
  return {halo[i], halo[i + nx], halo[i + 2 * nx]};
}

__device__ inline void store_halo(float* halo, int nx, int side, int x, Water water) {
  const int i = 3 * side * nx + x;
  halo[i] = water.h;
  halo[i + nx] = water.hu;
  halo[i + 2 * nx] = water.hv;
}

/// Exchanges the axes, so that what is written for x serves y too.
__device__ inline Water transposed(Water water) { return {water.h, water.hv, water.hu}; }

/// The speed of the fastest wave along x.
__device__ inline float speed_x(Water water, float gravity) {
  return fabsf(water.hu / water.h) + sqrtf(gravity * water.h);
}
