// Sums n values into one partial sum for each block. A thread adds up ITEMS values on its own, and
// the block then adds up its threads' sums as a tree.

static_assert((block_size_x & (block_size_x - 1)) == 0, "the tree halves the block at each level");

template <class T>
__global__ void reduce(const T* __restrict__ values, T* __restrict__ sums, int n) {
  __shared__ T partial[block_size_x];
  const int thread = threadIdx.x;
  const long long first = static_cast<long long>(blockIdx.x) * block_size_x * ITEMS + thread;

  T sum = 0;
#pragma unroll 8
  for (int item = 0; item < ITEMS; ++item) {
    const long long i = first + item * block_size_x;
    if (i < n) sum += values[i];
  }
  partial[thread] = sum;

  for (int half = block_size_x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (thread < half) partial[thread] += partial[thread + half];
  }
  if (thread == 0) sums[blockIdx.x] = partial[0];
}
