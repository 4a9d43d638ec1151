// It names block_size_x where blockDim.x would do, so each block size needs its own compile.
extern "C" __global__ void vector_add(float* sum, const float* a, const float* b, int n) {
  const int i = blockIdx.x * block_size_x + threadIdx.x;
  if (i < n) sum[i] = a[i] + b[i];
}
