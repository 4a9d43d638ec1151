// Transposes a row-major matrix of h rows and w columns.
//
// A work-group passes a square tile through local memory, so that it both reads and writes along
// rows. The tile's side is block_size_x, which must be a multiple of block_size_y.
__kernel void transpose(__global const float* restrict in, __global float* restrict out, int w,
                        int h) {
  // The spare column puts the elements of a column in different banks.
  __local float tile[block_size_x][block_size_x + 1];
  const int x = get_local_id(0);
  const int left = get_group_id(0) * block_size_x;
  const int top = get_group_id(1) * block_size_x;

  for (int y = get_local_id(1); y < block_size_x; y += block_size_y) {
    if (left + x < w && top + y < h) tile[y][x] = in[(top + y) * w + left + x];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int y = get_local_id(1); y < block_size_x; y += block_size_y) {
    if (top + x < h && left + y < w) out[(left + y) * h + top + x] = tile[x][y];
  }
}
