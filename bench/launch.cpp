// What ktune adds to a launch, beside the raw CUDA driver call in the same run.
// Usage: ktune_bench_launch [Google Benchmark's flags]

#include <benchmark/benchmark.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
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
constexpr int length = 256;
/// Few enough that the driver's queue never fills, so that the GPU's pace is not what is timed.
constexpr int burst = 128;

/// The two driver functions of the baseline, without needing CUDA to build.
struct Driver {
  int (*set_context)(void*);
  int (*launch)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
                void**, void**);

  explicit Driver(void* library)
      : set_context(reinterpret_cast<decltype(set_context)>(dlsym(library, "cuCtxSetCurrent"))),
        launch(reinterpret_cast<decltype(launch)>(dlsym(library, "cuLaunchKernel"))) {}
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
Case make_case(std::string name, Call call) {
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

  fmt::print("\n{}, {}\n{:<42}{:>10}{:>8}{:>13}\n", device.name(), device.info().driver, "",
             "median ns", "ratio", "allocations");
  for (Case& timed : cases) {
    fmt::print("{:<42}{:>10.1f}{:>8.3f}{:>13}\n", timed.name, timed.median(),
               timed.median() / cases[0].median(), timed.allocations);
  }
  state.counters["launch/raw"] = cases[1].median() / cases[0].median();
  state.counters["get/raw"] = cases[4].median() / cases[0].median();
}

BENCHMARK(launches)->Iterations(1500);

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
