struct Rows {
  const float* values;
  int count;
};

__global__ void partial(Rows rows, float* parts, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int row = blockIdx.y; row < rows.count; row += SPLIT) sum += rows.values[row * n + i];
  parts[blockIdx.y * n + i] = sum;
}

__global__ void finish(const float* parts, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int part = 0; part < SPLIT; ++part) sum += parts[part * n + i];
  y[i] = sum;
}
