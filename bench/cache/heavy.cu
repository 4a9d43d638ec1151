// Unrolled arithmetic, which costs the compiler far more than the source costs to read.
__global__ void heavy(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float state[16];
#pragma unroll
  for (int k = 0; k < 16; ++k) state[k] = in[(i + k) % n];
#pragma unroll
  for (int round = 0; round < ROUNDS; ++round) {
#pragma unroll
    for (int k = 0; k < 16; ++k) {
      state[k] = expf(-state[(k + round + 1) % 16]) * (SEED + round) + state[k] * state[k];
    }
  }
  float sum = 0;
#pragma unroll
  for (int k = 0; k < 16; ++k) sum += state[k];
  out[i] = sum;
}
