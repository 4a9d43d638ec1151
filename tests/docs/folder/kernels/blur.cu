#ifndef TILE
#define TILE 1
#endif

template <class T>
__global__ void blur(T* out, const T* in, int w, int h) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int top = (blockIdx.y * blockDim.y + threadIdx.y) * TILE;
  for (int y = top; y < top + TILE; ++y) {
    if (x + 1 < w && y < h) out[y * w + x] = (in[y * w + x] + in[y * w + x + 1]) / 2;
  }
}
