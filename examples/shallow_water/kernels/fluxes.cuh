// How the fluxes are stored between the kernel that finds them and the one that applies them.
// Both must have the same INTERLEAVED, so it is a parameter of their step.

#pragma once

#include "water.cuh"

enum Face { west, south };

/// Each of nx + 1 by ny + 1 cells has three numbers for each of its two faces. They lie side by
/// side, or else in six planes.
__device__ inline int flux_index(const Basin& basin, Face face, int x, int y, int part) {
  const int cell = y * (basin.nx + 1) + x;
  const int plane = 3 * face + part;
  return INTERLEAVED ? 6 * cell + plane : plane * (basin.nx + 1) * (basin.ny + 1) + cell;
}

__device__ inline Water load_flux(const float* fluxes, const Basin& basin, Face face, int x,
                                  int y) {
  return {fluxes[flux_index(basin, face, x, y, 0)], fluxes[flux_index(basin, face, x, y, 1)],
          fluxes[flux_index(basin, face, x, y, 2)]};
}

__device__ inline void store_flux(float* fluxes, const Basin& basin, Face face, int x, int y,
                                  Water flux) {
  fluxes[flux_index(basin, face, x, y, 0)] = flux.h;
  fluxes[flux_index(basin, face, x, y, 1)] = flux.hu;
  fluxes[flux_index(basin, face, x, y, 2)] = flux.hv;
}
