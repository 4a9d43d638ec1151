// y = a * x + y
__global__ void saxpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

// Sums `count` vectors of `n` elements, in `split` parts.
__global__ void partial(const float* a, float* parts, int count, int split, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int part = blockIdx.y * blockDim.y + threadIdx.y;
  if (i >= n || part >= split) return;
  float sum = 0;
  for (int vector = part; vector < count; vector += split) sum += a[vector * n + i];
  parts[part * n + i] = sum;
}

// Adds up those partial sums.
__global__ void finish(const float* parts, float* y, int split, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int part = 0; part < split; ++part) sum += parts[part * n + i];
  y[i] = sum;
}
