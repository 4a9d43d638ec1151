// What OpenCL has not: variables that the host writes, and pointers in structures.
__constant__ double weights[2];

struct Span {
  float* data;
  int n;
};

__global__ void weigh(Span span) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < span.n) span.data[i] = span.data[i] * weights[0] + weights[1];
}
