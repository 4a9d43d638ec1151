#include "base.h"

__global__ void ramp(int* out, int n) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * TILE;
  for (int i = first; i < first + TILE && i < n; ++i) out[i] = BASE + STEP * i;
}
