// How a strip of the basin is stored.
//
// A state is three planes: the depth, and the momentum along x and along y. Each has nx by ny cells
// within a ring of ghost cells, so x runs from -1 to nx, and y from -1 to ny.
//
// A halo is two rows of nx cells, for the south side and then the north, each in three planes too.

#pragma once

typedef struct {
  float h, hu, hv;
} Water;

static inline Water load(__global const float* planes, int plane_size, int index) {
  const Water water = {planes[index], planes[plane_size + index], planes[2 * plane_size + index]};
  return water;
}

static inline void store(__global float* planes, int plane_size, int index, Water water) {
  planes[index] = water.h;
  planes[plane_size + index] = water.hu;
  planes[2 * plane_size + index] = water.hv;
}

static inline Water load_cell(__global const float* state, int nx, int ny, int x, int y) {
  return load(state, (nx + 2) * (ny + 2), (y + 1) * (nx + 2) + x + 1);
}

static inline void store_cell(__global float* state, int nx, int ny, int x, int y, Water water) {
  store(state, (nx + 2) * (ny + 2), (y + 1) * (nx + 2) + x + 1, water);
}

/// Exchanges the axes, so that what is written for x serves y too.
static inline Water transposed(Water water) {
  const Water result = {water.h, water.hv, water.hu};
  return result;
}

/// The speed of the fastest wave along x.
static inline float speed_x(Water water, float gravity) {
  return fabs(water.hu / water.h) + sqrt(gravity * water.h);
}
