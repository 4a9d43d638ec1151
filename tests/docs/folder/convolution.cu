__constant__ float d_filter[17 * 17];

__global__ void convolution(float* output, float* input) {
  const int i = blockIdx.x * block_size_x + threadIdx.x;
  output[i] = d_filter[0] * input[i];
}
