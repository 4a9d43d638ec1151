#include "water.h"

static inline Water mirrored_x(Water water) {
  water.hu = -water.hu;
  return water;
}

static inline Water mirrored_y(Water water) { return transposed(mirrored_x(transposed(water))); }

/// Sets each ghost cell to a neighbour's row, or at a wall to the mirror image of the cell within.
/// The first nx items do the south and north sides, and the next ny the west and east.
__kernel void set_ghosts(__global float* state, __global const float* halo, int nx, int ny,
                         int south_wall, int north_wall) {
  const int x = get_global_id(0);
  const int y = x - nx;
  if (x < nx) {
    const Water south = south_wall ? mirrored_y(load_cell(state, nx, ny, x, 0)) : load(halo, nx, x);
    const Water north =
        north_wall ? mirrored_y(load_cell(state, nx, ny, x, ny - 1)) : load(halo + 3 * nx, nx, x);
    store_cell(state, nx, ny, x, -1, south);
    store_cell(state, nx, ny, x, ny, north);
  } else if (y < ny) {
    store_cell(state, nx, ny, -1, y, mirrored_x(load_cell(state, nx, ny, 0, y)));
    store_cell(state, nx, ny, nx, y, mirrored_x(load_cell(state, nx, ny, nx - 1, y)));
  }
}
