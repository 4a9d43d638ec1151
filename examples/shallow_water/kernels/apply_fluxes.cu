#include "fluxes.cuh"

/// Moves each cell on by one time step.
__global__ void apply_fluxes(Basin basin, const float* fluxes, float dt_over_dx) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= basin.nx || y >= basin.ny) return;

  const Water w = load_flux(fluxes, basin, west, x, y);
  const Water e = load_flux(fluxes, basin, west, x + 1, y);
  const Water s = load_flux(fluxes, basin, south, x, y);
  const Water n = load_flux(fluxes, basin, south, x, y + 1);
  Water here = load_cell(basin, x, y);
  here.h -= dt_over_dx * ((e.h - w.h) + (n.h - s.h));
  here.hu -= dt_over_dx * ((e.hu - w.hu) + (n.hu - s.hu));
  here.hv -= dt_over_dx * ((e.hv - w.hv) + (n.hv - s.hv));
  store_cell(basin, x, y, here);
}
