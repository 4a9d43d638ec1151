#include "water.h"

/// For each work-group, the largest sum of a cell's wave speeds along x and y. A group covers
/// block_size_x columns of ROWS rows.
__kernel void fastest_wave(__global float* speeds, __global const float* state, int nx, int ny,
                           float gravity) {
  __local float fastest[block_size_x];
  const int x = get_global_id(0);
  const int first = get_global_id(1) * ROWS;
  const int lane = get_local_id(0);

  float speed = 0;
  for (int y = first; x < nx && y < first + ROWS && y < ny; ++y) {
    const Water water = load_cell(state, nx, ny, x, y);
    speed = fmax(speed, speed_x(water, gravity) + speed_x(transposed(water), gravity));
  }
  fastest[lane] = speed;

  for (int stride = block_size_x / 2; stride > 0; stride /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < stride) fastest[lane] = fmax(fastest[lane], fastest[lane + stride]);
  }
  if (lane == 0) speeds[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = fastest[0];
}
