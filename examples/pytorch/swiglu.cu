// SwiGLU: y = silu(gate) * up, where each row of x has `hidden` gates and then as many ups.

#define WIDTH 1  // The elements that a thread loads at once.

struct alignas(sizeof(float) * WIDTH) Pack {
  float at[WIDTH];
};

__device__ Pack load(const float* from) { return *reinterpret_cast<const Pack*>(from); }
__device__ void store(float* to, const Pack& pack) { *reinterpret_cast<Pack*>(to) = pack; }
__device__ float sigmoid(float value) { return 1.0f / (1.0f + expf(-value)); }

__global__ void swiglu(const float* __restrict__ x, float* __restrict__ y, int hidden, int n) {
  const int i = (blockIdx.x * blockDim.x + threadIdx.x) * WIDTH;
  if (i >= n) return;
  const size_t first = size_t(i) + i / hidden * hidden;
  const Pack gate = load(x + first), up = load(x + first + hidden);
  Pack result;
  for (int k = 0; k < WIDTH; ++k) result.at[k] = gate.at[k] * sigmoid(gate.at[k]) * up.at[k];
  store(y + i, result);
}

__global__ void swiglu_backward(const float* __restrict__ dy, const float* __restrict__ x,
                                float* __restrict__ dx, int hidden, int n) {
  const int i = (blockIdx.x * blockDim.x + threadIdx.x) * WIDTH;
  if (i >= n) return;
  const size_t first = size_t(i) + i / hidden * hidden;
  const Pack gate = load(x + first), up = load(x + first + hidden), outer = load(dy + i);
  Pack of_gate, of_up;
  for (int k = 0; k < WIDTH; ++k) {
    const float open = sigmoid(gate.at[k]);
    of_gate.at[k] = outer.at[k] * up.at[k] * open * (1.0f + gate.at[k] * (1.0f - open));
    of_up.at[k] = outer.at[k] * gate.at[k] * open;
  }
  store(dx + first, of_gate);
  store(dx + first + hidden, of_up);
}
