// OpenCL twins of textbook.cu. OpenCL 1.2 has no shuffles, so a tree takes their place.

#define TILE 16

__kernel void tiled_product(__global const float* a, __global const float* b, __global float* c,
                            int n) {
  __local float as[TILE][TILE];
  __local float bs[TILE][TILE];
  int row = get_group_id(1) * TILE + get_local_id(1);
  int column = get_group_id(0) * TILE + get_local_id(0);
  float sum = 0;
  for (int t = 0; t < (n + TILE - 1) / TILE; t++) {
    if (row < n && t * TILE + get_local_id(0) < n) {
      as[get_local_id(1)][get_local_id(0)] = a[row * n + t * TILE + get_local_id(0)];
    } else {
      as[get_local_id(1)][get_local_id(0)] = 0;
    }
    if (column < n && t * TILE + get_local_id(1) < n) {
      bs[get_local_id(1)][get_local_id(0)] = b[(t * TILE + get_local_id(1)) * n + column];
    } else {
      bs[get_local_id(1)][get_local_id(0)] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; k++) sum += as[get_local_id(1)][k] * bs[k][get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (row < n && column < n) c[row * n + column] = sum;
}

__kernel void tree_sum(__global const float* in, __global float* out, unsigned n) {
  __local float partial[256];
  unsigned tid = get_local_id(0);
  unsigned i = get_global_id(0);
  partial[tid] = i < n ? in[i] : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (unsigned s = get_local_size(0) / 2; s > 0; s >>= 1) {
    if (tid < s) partial[tid] += partial[tid + s];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (tid == 0) out[get_group_id(0)] = partial[0];
}

__kernel void shuffle_sum(__global const float* in, __global float* out, unsigned n) {
  __local float partial[256];
  unsigned tid = get_local_id(0);
  float sum = 0;
  for (unsigned i = get_global_id(0); i < n; i += get_global_size(0)) sum += in[i];
  partial[tid] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (unsigned s = get_local_size(0) / 2; s > 0; s >>= 1) {
    if (tid < s) partial[tid] += partial[tid + s];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (tid == 0) out[get_group_id(0)] = partial[0];
}
