#include "water.h"

static inline Water flux_x(Water water, float gravity) {
  const float u = water.hu / water.h;
  const Water flux = {water.hu, water.hu * u + 0.5f * gravity * water.h * water.h, water.hv * u};
  return flux;
}

/// Rusanov's flux through the face between two cells.
static inline Water face_x(Water left, Water right, float gravity) {
  const Water a = flux_x(left, gravity);
  const Water b = flux_x(right, gravity);
  const float speed = fmax(speed_x(left, gravity), speed_x(right, gravity));
  const Water flux = {0.5f * (a.h + b.h - speed * (right.h - left.h)),
                      0.5f * (a.hu + b.hu - speed * (right.hu - left.hu)),
                      0.5f * (a.hv + b.hv - speed * (right.hv - left.hv))};
  return flux;
}

static inline Water face_y(Water below, Water above, float gravity) {
  return transposed(face_x(transposed(below), transposed(above), gravity));
}

/// One time step. A work item climbs ROWS cells, and reuses the flux between each and the next.
__kernel void advance(__global float* next, __global const float* state, int nx, int ny,
                      float dt_over_dx, float gravity) {
  const int x = get_global_id(0);
  const int first = get_global_id(1) * ROWS;
  if (x >= nx || first >= ny) return;

  Water here = load_cell(state, nx, ny, x, first);
  Water south = face_y(load_cell(state, nx, ny, x, first - 1), here, gravity);
  for (int row = 0; row < ROWS; ++row) {
    const int y = first + row;
    if (y >= ny) break;
    const Water above = load_cell(state, nx, ny, x, y + 1);
    const Water north = face_y(here, above, gravity);
    const Water west = face_x(load_cell(state, nx, ny, x - 1, y), here, gravity);
    const Water east = face_x(here, load_cell(state, nx, ny, x + 1, y), gravity);
    here.h -= dt_over_dx * ((east.h - west.h) + (north.h - south.h));
    here.hu -= dt_over_dx * ((east.hu - west.hu) + (north.hu - south.hu));
    here.hv -= dt_over_dx * ((east.hv - west.hv) + (north.hv - south.hv));
    store_cell(next, nx, ny, x, y, here);
    here = above;
    south = north;
  }
}
