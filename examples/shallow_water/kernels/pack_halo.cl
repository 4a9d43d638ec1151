#include "water.h"

/// Gathers the strip's first and last rows, for its neighbours.
__kernel void pack_halo(__global float* halo, __global const float* state, int nx, int ny) {
  const int x = get_global_id(0);
  if (x >= nx) return;

  store(halo, nx, x, load_cell(state, nx, ny, x, 0));
  store(halo + 3 * nx, nx, x, load_cell(state, nx, ny, x, ny - 1));
}
