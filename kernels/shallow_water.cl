#include "shallow_water.h"

// One time step on an nx by ny grid of square cells.
__kernel void shallow_water_cl(__global const float* restrict h, __global const float* restrict hu,
                               __global const float* restrict hv, __global float* restrict next_h,
                               __global float* restrict next_hu, __global float* restrict next_hv,
                               int nx, int ny, float dt_over_dx) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  if (x >= nx || y >= ny) return;

  const Water next = water_step(h, hu, hv, x, y, nx, ny, dt_over_dx);
  next_h[y * nx + x] = next.h;
  next_hu[y * nx + x] = next.hu;
  next_hv[y * nx + x] = next.hv;
}
