// A program that knows nothing of ktune, with a kernel for each way of launching and of reaching
// memory. It prints some results and exits with its first argument, at once if it has a second.
#include <cooperative_groups.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define TILE 16

namespace {
__constant__ float weights[2];
__device__ unsigned visits;
}  // namespace

struct Row {
  const float* values;
  int length;
};

static __global__ void blend(float* out, const float* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  out[i] = weights[0] * in[i] + weights[1];
  atomicAdd(&visits, 1U);
}

template <class T, int Step>
__global__ void sum_rows(T* sums, const Row* rows, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  T sum = 0;
  for (int k = 0; k < rows[i].length; k += Step) sum += rows[i].values[k];
  sums[i] = sum;
}

__global__ void transpose(float* out, const float* in, int side) {
  __shared__ float tile[TILE][TILE + 1];
  const int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
  tile[threadIdx.y][threadIdx.x] = in[(top + threadIdx.y) * side + left + threadIdx.x];
  __syncthreads();
  out[(left + threadIdx.y) * side + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

#ifdef WITH_MODES
__global__ void reverse(float* data, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float value = i < n ? data[n - 1 - i] : 0;
  cooperative_groups::this_grid().sync();
  if (i < n) data[i] = value;
}

__global__ void number_clusters(int* out) {
  if (threadIdx.x == 0) out[blockIdx.x] = 1 + cooperative_groups::this_cluster().block_rank();
}

__global__ void in_graph(float* data) { data[threadIdx.x] += 1; }
#endif

template <class T>
T* on_device(const std::vector<T>& values) {
  T* memory = nullptr;
  cudaMalloc(&memory, values.size() * sizeof(T));
  cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return memory;
}

float element(const float* memory, int index) {
  float value = 0;
  cudaMemcpy(&value, memory + index, sizeof value, cudaMemcpyDefault);
  return value;
}

int main(int argc, char** argv) {
  const int side = 32;
  int n = side * side;
  std::vector<float> numbers(n);
  for (int i = 0; i < n; ++i) numbers[i] = static_cast<float>(i);
  float* in = on_device(numbers);
  float* out = on_device(std::vector<float>(n));
  const float factors[2] = {2, 3};
  cudaMemcpyToSymbol(weights, factors, sizeof factors);
  blend<<<(n + 127) / 128, 128>>>(out, in, n);
  std::printf("%g\n", element(out, 5));

  const Row* rows = on_device(std::vector<Row>{{in, 4}, {in + 8, 2}, {out, 1}});
  float* sums = nullptr;
  cudaMallocManaged(&sums, 3 * sizeof(float));
  sum_rows<float, 1><<<1, 32>>>(sums, rows, 3);
  std::printf("%g\n", element(sums, 1));

  const dim3 block(TILE, TILE);
  transpose<<<dim3(side / TILE, side / TILE), block>>>(out, in, side);
  std::printf("%g\n", element(out, 1));

#ifdef WITH_MODES
  void* arguments[] = {&out, &n};
  cudaLaunchCooperativeKernel(reverse, n / 256, 256, arguments);
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{4, 32, 0, nullptr, &cluster, 1};
  cudaLaunchKernelEx(&config, number_clusters, on_device(std::vector<int>(4)));

  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaDeviceSynchronize();
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  in_graph<<<1, 32, 0, stream>>>(out);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, stream);
  cudaStreamSynchronize(stream);
  std::printf("%g\n", element(out, 0));
#endif
  std::printf("%s\n", cudaGetErrorName(cudaGetLastError()));
  std::fflush(stdout);
  if (argc > 2) _exit(std::atoi(argv[1]));
  return argc > 1 ? std::atoi(argv[1]) : 0;
}
