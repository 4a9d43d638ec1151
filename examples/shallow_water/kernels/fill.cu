#include "water.cuh"

/// Still water on both sides of a dam that runs from the north-west corner of the square basin to
/// the south-east one. The strip starts at the basin's row `first_row`.
__global__ void fill(Basin basin, int first_row, float upstream, float downstream) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= basin.nx || y >= basin.ny) return;

  const int past_dam = x + first_row + y + 1 - basin.nx;
  Water water = {past_dam < 0 ? upstream : downstream, 0, 0};
  if (past_dam == 0) water.h = 0.5f * (upstream + downstream);
  store_cell(basin, x, y, water);
}
