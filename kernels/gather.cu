// out[i] is the sum of table[j * strides[i] % entries] for j from 1 to `reads`. Each stride must be
// less than `entries`.
//
// Neighbouring threads read unrelated entries, so the time depends on whether the table stays in
// the L1 cache, and thereby on the cache configuration.
__global__ void gather(const float* __restrict__ table, int entries,
                       const int* __restrict__ strides, int reads, float* __restrict__ out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;

  const int stride = strides[i];
  int entry = 0;
  float sum = 0.0f;
  for (int j = 0; j < reads; ++j) {
    entry += stride;
    entry -= entry >= entries ? entries : 0;
    sum += table[entry];
  }
  out[i] = sum;
}
