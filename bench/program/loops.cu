// Times loops of launches, once each kernel has been launched and so captured.
#include <chrono>
#include <cstdio>

__global__ void relax(float* x, int n, int rounds) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float value = x[i];
  for (int k = 0; k < rounds; ++k) value = 0.999f * value + 1.0f;
  x[i] = value;
}

template <class Body>
void report(const char* name, int count, const Body& body) {
  for (int i = 0; i < count / 10; ++i) body();
  cudaDeviceSynchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; ++i) body();
  cudaDeviceSynchronize();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  std::printf("%s: %f\n", name, time.count() / count);
}

int main() {
  const int n = 4096;
  float* x = nullptr;
  cudaMalloc(&x, n * sizeof(float));
  cudaMemset(x, 0, n * sizeof(float));
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  const auto launch = [&](int rounds) { relax<<<n / 256, 256, 0, stream>>>(x, n, rounds); };

  report("The shortest kernels, back to back", 100000, [&] { launch(1); });
  report("The same, waiting for each", 30000, [&] {
    launch(1);
    cudaStreamSynchronize(stream);
  });
  report("Longer kernels, back to back", 10000, [&] { launch(10000); });

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < 20; ++i) launch(1);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  report("A graph of twenty short kernels", 10000, [&] { cudaGraphLaunch(executable, stream); });
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
