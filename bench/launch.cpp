// What ktune adds to a launch, beside the raw CUDA driver call in the same run.
// Usage: ktune_bench_launch [Google Benchmark's flags]

#include <benchmark/benchmark.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <ktune/ktune.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <ktune/ktune.hpp>

namespace {

thread_local std::size_t allocations = 0;

constexpr const char* source = R"(
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
})";
constexpr const char* structure_source = R"(
struct Vectors { const float* x; float* y; float a; int n; };
__global__ void saxpy(Vectors v) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < v.n) v.y[i] += v.a * v.x[i];
})";
constexpr const char* descriptor_source = R"(
#include <cuda.h>
__global__ void touch(const __grid_constant__ CUtensorMap map, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += 1;
})";
constexpr int length = 256;
/// Few enough that the driver's queue never fills, so that the GPU's pace is not what is timed.
constexpr int burst = 128;

struct Vectors {
  const float* x;
  float* y;
  float a;
  int n;
};

/// CUlaunchAttribute for a cluster, and CUlaunchConfig.
struct ClusterAttribute {
  int id = 4;
  alignas(8) std::array<unsigned, 16> blocks{2, 1, 1};
};
struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  void* stream;
  const ClusterAttribute* attributes;
  unsigned attribute_count;
};

/// The driver's functions for the baselines, without needing CUDA to build.
struct Driver {
  int (*set_context)(void*);
  int (*launch)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
                void**, void**);
  int (*launch_with_modes)(const LaunchConfig*, void*, void**, void**);

  explicit Driver(void* library)
      : set_context(reinterpret_cast<decltype(set_context)>(dlsym(library, "cuCtxSetCurrent"))),
        launch(reinterpret_cast<decltype(launch)>(dlsym(library, "cuLaunchKernel"))),
        launch_with_modes(
            reinterpret_cast<decltype(launch_with_modes)>(dlsym(library, "cuLaunchKernelEx"))) {}
};

struct Case {
  std::string name;
  std::function<void()> burst_of_calls;
  std::vector<double> nanoseconds;  ///< For one call, in each burst.
  std::size_t allocations = 0;

  double median() {
    std::ranges::sort(nanoseconds);
    return nanoseconds[nanoseconds.size() / 2];
  }
};

template <class Call>
Case make_case(std::string name, const Call& call) {
  return {std::move(name), [call] {
            for (int i = 0; i < burst; ++i) call(i);
          }};
}

void time_burst(Case& timed, const ktune::Device& device) {
  const std::size_t before = allocations;
  const auto start = std::chrono::steady_clock::now();
  timed.burst_of_calls();
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
  timed.allocations += allocations - before;
  timed.nanoseconds.push_back(took.count() / burst);
  device.synchronize();
}

/// Each ratio is to the latest case whose name is that of a driver's function.
void print(std::vector<Case>& cases, const ktune::Device& device) {
  fmt::print("\n{}, {}\n{:<42}{:>10}{:>8}{:>13}\n", device.name(), device.info().driver, "",
             "median ns", "ratio", "allocations");
  double baseline = 0;
  for (Case& timed : cases) {
    if (timed.name.starts_with("cu")) baseline = timed.median();
    fmt::print("{:<42}{:>10.1f}{:>8.3f}{:>13}\n", timed.name, timed.median(),
               timed.median() / baseline, timed.allocations);
  }
}

/// The driver's own launch of a plan's kernel, with arguments that are ready.
Case raw_case(std::string name, const Driver& driver, const ktune::Plan& plan,
              const std::vector<const void*>& arguments) {
  static constexpr ClusterAttribute pair;
  const auto grid = static_cast<unsigned>(plan.grid().x);
  const auto block = static_cast<unsigned>(plan.block().x);
  return make_case(std::move(name), [=, function = plan.native(),
                                     has_cluster = plan.cluster().x > 1](int) {
    auto** const list = const_cast<void**>(arguments.data());
    const LaunchConfig config{{grid, 1, 1}, {block, 1, 1}, 0, nullptr, &pair, 1};
    if ((has_cluster
             ? driver.launch_with_modes(&config, function, list, nullptr)
             : driver.launch(function, grid, 1, 1, block, 1, 1, 0, nullptr, list, nullptr)) != 0)
      throw ktune::Error("the driver's launch failed");
  });
}

/// The launch of saxpy from C. Its handles last to the end of the program.
Case c_case() {
  ktune_device_t* device = nullptr;
  ktune_kernel_t* kernel = nullptr;
  ktune_function_t* saxpy = nullptr;
  ktune_buffer_t* x = nullptr;
  ktune_buffer_t* y = nullptr;
  const std::vector<float> ones(length, 1);
  ktune_check(ktune_device_select("cuda", &device));
  ktune_check(ktune_kernel_from_source(source, "saxpy", nullptr, &kernel));
  ktune_check(ktune_get(nullptr, kernel, device, &saxpy));
  ktune_check(ktune_buffer_create(device, KTUNE_FLOAT, length, ones.data(), &x));
  ktune_check(ktune_buffer_create(device, KTUNE_FLOAT, length, ones.data(), &y));
  return make_case("ktune_function_launch, from C", [=](int) {
    ktune_check(ktune_function_launch(
        saxpy, KTUNE_RANGE(length),
        KTUNE_ARGS(ktune_float(2), ktune_buffer(x), ktune_buffer(y), ktune_int(length))));
  });
}

void richer_launches(benchmark::State& state) {
  const ktune::Device device = ktune::Device::select("cuda");
  const auto get = [&](const char* text, const char* name, ktune::KernelOptions options = {}) {
    return ktune::Jit::get(ktune::Kernel::from_source(text, name, std::move(options)), device);
  };
  const ktune::Buffer<float> x(device, std::vector<float>(length, 1));
  const ktune::Buffer<float> y(device, std::vector<float>(length, 1));
  const Vectors v{static_cast<float*>(x.native()), static_cast<float*>(y.native()), 2, length};
  const ktune::Range range{length};
  const Driver driver(dlopen("libcuda.so.1", RTLD_NOW));
  driver.set_context(device.native().context);

  const ktune::Function whole = get(structure_source, "saxpy");
  std::vector<Case> cases{
      raw_case("cuLaunchKernel, a structure", driver, whole.plan(range), {&v}),
      make_case("Function::launch, a structure", [&](int) { whole.launch(range, v); })};
  // The kernel never reads the map, so the baseline need not encode one.
  alignas(64) const std::array<char, 128> map{};
  if (device.info().limits.max_cluster > 1) {
    const ktune::Function paired = get(source, "saxpy", {.cluster = {2}});
    cases.push_back(raw_case("cuLaunchKernelEx, a cluster", driver, paired.plan(range),
                             {&v.a, &v.x, &v.y, &v.n}));
    cases.push_back(make_case("Function::launch, a cluster",
                              [&, paired](int) { paired.launch(range, 2.0F, x, y, length); }));
    const ktune::TensorMapOptions recipe{.shape = {16, 16}, .box = {8, 8}};
    const ktune::Function mapped =
        get(descriptor_source, "touch",
            {.args = {{.name = "map", .type = "float", .tensor_map = recipe}}});
    cases.push_back(
        raw_case("cuLaunchKernel, a tensor map", driver, mapped.plan(range), {&map, &v.y, &v.n}));
    cases.push_back(make_case("Function::launch, an unchanged tensor map",
                              [&, mapped](int) { mapped.launch(range, x, y, length); }));
  }

  for (Case& timed : cases) timed.burst_of_calls();
  for ([[maybe_unused]] auto iteration : state) {
    for (Case& timed : cases) time_burst(timed, device);
  }
  print(cases, device);
}

void launches(benchmark::State& state) {
  const ktune::Device device = ktune::Device::select("cuda");
  const ktune::Kernel kernel = ktune::Kernel::from_source(source, "saxpy");
  const ktune::Function saxpy = ktune::Jit::get(kernel, device);
  const ktune::Buffer<float> x(device, std::vector<float>(length, 1));
  const ktune::Buffer<float> y(device, std::vector<float>(length, 1));
  const ktune::Plan plan = saxpy.plan(ktune::Range{length});
  // Its constraint must be checked again for each new size.
  const ktune::Function constrained =
      ktune::Jit::get(ktune::Kernel::from_source(
                          source, "saxpy", {.where = {"n <= 4096 * block_size_x"}, .range = {"n"}}),
                      device);
  const Driver driver(dlopen("libcuda.so.1", RTLD_NOW));
  void* const context = device.native().context;
  void* const function = plan.native();
  const auto grid = static_cast<unsigned>(plan.grid().x);
  const auto block = static_cast<unsigned>(plan.block().x);

  const auto raw = [&, xs = x.native(), ys = y.native()](int) {
    const float a = 2;
    const void* arguments[] = {&a, &xs, &ys, &length};
    if (driver.launch(function, grid, 1, 1, block, 1, 1, 0, nullptr, const_cast<void**>(arguments),
                      nullptr) != 0) {
      throw ktune::Error("cuLaunchKernel failed");
    }
  };
  const auto same = [&](int) { saxpy.launch(ktune::Range{length}, 2.0F, x, y, length); };
  std::vector<Case> cases{
      make_case("cuLaunchKernel", raw),
      make_case("Function::launch", same),
      make_case("Function::launch, a new size each time",
                [&](int i) { saxpy.launch(ktune::Range{length - i}, 2.0F, x, y, length - i); }),
      make_case("Plan::launch", [&](int) { plan.launch(2.0F, x, y, length); }),
      make_case("Jit::get, repeated",
                [&](int) { benchmark::DoNotOptimize(ktune::Jit::get(kernel, device)); }),
      make_case("Function::launch, constrained",
                [&](int) { constrained.launch(ktune::Range{length}, 2.0F, x, y, length); }),
      make_case(
          "Function::launch, constrained, a new size",
          [&](int i) { constrained.launch(ktune::Range{length - i}, 2.0F, x, y, length - i); }),
      c_case(),
      make_case("Function::launch, no context current", same)};

  // The cases take turns, so that the machine's drift touches them all alike.
  const auto round = [&] {
    for (Case& timed : cases) {
      driver.set_context(&timed == &cases.back() ? nullptr : context);
      time_burst(timed, device);
    }
  };
  round();
  for (Case& timed : cases) timed.allocations = 0;
  for ([[maybe_unused]] auto iteration : state) round();

  print(cases, device);
  state.counters["launch/raw"] = cases[1].median() / cases[0].median();
  state.counters["get/raw"] = cases[4].median() / cases[0].median();
}

BENCHMARK(launches)->Iterations(1500);
BENCHMARK(richer_launches)->Iterations(1500);

}  // namespace

// Counts what ktune and its plugins allocate on each thread. The driver is C, and does not come
// this way.
void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(std::max<std::size_t>(size, 1))) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

int main(int count, char** arguments) {
  benchmark::Initialize(&count, arguments);
  try {
    benchmark::RunSpecifiedBenchmarks();
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::fputc('\n', stderr);
    return 1;
  }
}
