// Adds to a signal `gain` times what smoothing took from it.
__global__ void sharpen(const float* signal, const float* smoothed, float gain, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = signal[i] + gain * (signal[i] - smoothed[i]);
}
