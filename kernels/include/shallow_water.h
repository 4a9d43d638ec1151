// The shallow-water equations over a flat bed between walls, by the Lax-Friedrichs scheme.
// This header is both CUDA C++ and OpenCL C.
#ifndef SHALLOW_WATER_H
#define SHALLOW_WATER_H

#ifdef __OPENCL_VERSION__
#define WATER_FUNCTION static inline
#define WATER_GLOBAL __global
#else
#define WATER_FUNCTION __device__ inline
#define WATER_GLOBAL
#endif

#define WATER_GRAVITY 9.81f

// The depth, which is positive, and the momentum along x and y. Also the flux of those three.
typedef struct {
  float h;
  float hu;
  float hv;
} Water;

// A cell of an nx by ny grid. One beyond a wall mirrors the cell inside, so no water crosses.
WATER_FUNCTION Water water_at(WATER_GLOBAL const float* h, WATER_GLOBAL const float* hu,
                              WATER_GLOBAL const float* hv, int x, int y, int nx, int ny) {
  const int inside_x = x < 0 ? 0 : x < nx ? x : nx - 1;
  const int inside_y = y < 0 ? 0 : y < ny ? y : ny - 1;
  const int i = inside_y * nx + inside_x;
  const Water cell = {h[i], x == inside_x ? hu[i] : -hu[i], y == inside_y ? hv[i] : -hv[i]};
  return cell;
}

WATER_FUNCTION float water_pressure(Water cell) { return 0.5f * WATER_GRAVITY * cell.h * cell.h; }

WATER_FUNCTION Water water_flux_x(Water cell) {
  const float u = cell.hu / cell.h;
  const Water flux = {cell.hu, cell.hu * u + water_pressure(cell), cell.hv * u};
  return flux;
}

WATER_FUNCTION Water water_flux_y(Water cell) {
  const float v = cell.hv / cell.h;
  const Water flux = {cell.hv, cell.hu * v, cell.hv * v + water_pressure(cell)};
  return flux;
}

// The cell (x, y) one step later. The scheme is stable while dt_over_dx times the fastest wave's
// speed is at most 1/2.
WATER_FUNCTION Water water_step(WATER_GLOBAL const float* h, WATER_GLOBAL const float* hu,
                                WATER_GLOBAL const float* hv, int x, int y, int nx, int ny,
                                float dt_over_dx) {
  const Water west = water_at(h, hu, hv, x - 1, y, nx, ny);
  const Water east = water_at(h, hu, hv, x + 1, y, nx, ny);
  const Water south = water_at(h, hu, hv, x, y - 1, nx, ny);
  const Water north = water_at(h, hu, hv, x, y + 1, nx, ny);
  const Water from_west = water_flux_x(west);
  const Water to_east = water_flux_x(east);
  const Water from_south = water_flux_y(south);
  const Water to_north = water_flux_y(north);

#define WATER_ADVANCED(part)                                   \
  (0.25f * (west.part + east.part + south.part + north.part) + \
   0.5f * dt_over_dx * (from_west.part - to_east.part + from_south.part - to_north.part))
  const Water next = {WATER_ADVANCED(h), WATER_ADVANCED(hu), WATER_ADVANCED(hv)};
#undef WATER_ADVANCED
  return next;
}

#endif
