#include "weights.h"

// A weighted moving average. Each thread makes PER_THREAD samples, a block's width apart.
__global__ void smooth(const float* in, float* out, int n) {
  const int first = blockIdx.x * blockDim.x * PER_THREAD + threadIdx.x;
#pragma unroll
  for (int step = 0; step < PER_THREAD; ++step) {
    const int i = first + step * blockDim.x;
    if (i >= n) return;
    float sum = 0;
#pragma unroll
    for (int offset = -RADIUS; offset <= RADIUS; ++offset) {
      sum += weight(offset, RADIUS) * in[min(max(i + offset, 0), n - 1)];
    }
    out[i] = sum;
  }
}
