#include "water.h"

/// Still water on both sides of a dam that runs from the north-west corner of the square basin to
/// the south-east one. The strip starts at the basin's row `first_row`.
__kernel void fill(__global float* state, int nx, int ny, int first_row, float upstream,
                   float downstream) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  if (x >= nx || y >= ny) return;

  const int past_dam = x + first_row + y + 1 - nx;
  Water water = {past_dam < 0 ? upstream : downstream, 0, 0};
  if (past_dam == 0) water.h = 0.5f * (upstream + downstream);
  store_cell(state, nx, ny, x, y, water);
}
