// Tunes kernels/gemm.cu, and times its winner and its default beside cuBLAS. Needs a Hopper GPU.
// Usage: ktune-bench-gemm KERNELS, where KERNELS is the project's kernels/ folder.
//
// The exit status is 1 if a search fails, or if a result differs from that of cuBLAS.

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <functional>
#include <ktune/ktune.hpp>
#include <random>
#include <stdexcept>
#include <vector>

namespace {

using namespace ktune;
using Matrix = Buffer<std::uint16_t>;  // Of the bits of bfloat16 values.

/// cuBLAS on the default stream. It is opened here, so that building this needs no toolkit.
class Cublas {
 public:
  Cublas() : library_(dlopen("libcublas.so", RTLD_NOW)) {
    if (library_ == nullptr) throw std::runtime_error("libcublas.so is not on the library path");
    call("cublasCreate_v2", &handle_);
  }

  /// cuBLAS goes by columns, so it is asked for the transpose of c.
  void multiply(const Matrix& a, const Matrix& b, const Matrix& c, int m, int n, int k) const {
    constexpr int as_it_is = 0;
    constexpr int transposed = 1;
    constexpr int bfloat16 = 14;
    constexpr int float_sums = 68;
    constexpr int any_algorithm = -1;
    const float one = 1;
    const float zero = 0;
    call("cublasGemmEx", handle_, transposed, as_it_is, n, m, k, &one, b.native(), bfloat16, k,
         a.native(), bfloat16, k, &zero, c.native(), bfloat16, n, float_sums, any_algorithm);
  }

 private:
  template <class... Args>
  void call(const char* name, Args... args) const {
    const auto function = reinterpret_cast<int (*)(Args...)>(dlsym(library_, name));
    if (function == nullptr || function(args...) != 0)
      throw std::runtime_error(fmt::format("{} failed", name));
  }

  void* library_;
  void* handle_ = nullptr;
};

/// Normally distributed. They repeat after a prime number of elements, so no two rows are alike.
Matrix random_matrix(const Device& device, std::size_t count, std::mt19937& engine) {
  std::vector<std::uint16_t> values(1'000'003);
  std::normal_distribution<float> normal;
  for (std::uint16_t& value : values)
    value = static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(normal(engine)) >> 16);
  Matrix matrix(device, count);
  for (std::size_t start = 0; start < count; start += values.size())
    matrix.write(std::span(values).first(std::min(values.size(), count - start)), start);
  return matrix;
}

/// Sums in another order may differ by a step of bfloat16, and by more where they nearly cancel.
std::size_t count_differences(const Matrix& result, const Matrix& reference) {
  const std::vector<std::uint16_t> got = result.read();
  const std::vector<std::uint16_t> want = reference.read();
  std::size_t count = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == want[i]) continue;
    const auto x = std::bit_cast<float>(std::uint32_t{got[i]} << 16);
    const auto y = std::bit_cast<float>(std::uint32_t{want[i]} << 16);
    if (!(std::abs(x - y) <= 0.05 + 0.01 * std::abs(y))) ++count;
  }
  return count;
}

/// The median microseconds of each. They take turns, because the clock falls as the GPU warms.
std::vector<double> time_in_turns(const Device& device,
                                  const std::vector<std::function<void()>>& launches) {
  constexpr std::size_t rounds = 33;
  constexpr int burst = 10;
  std::vector<std::vector<double>> samples(launches.size());
  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < launches.size(); ++turn) {
      const std::size_t which = (round + turn) % launches.size();
      // The GPU is busy with these while the host queues the first that count.
      for (int i = 0; i < 3; ++i) launches[which]();
      const Event start(device);
      for (int i = 0; i < burst; ++i) launches[which]();
      samples[which].push_back(Event(device).milliseconds_since(start) * 1000 / burst);
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& each : samples) {
    std::ranges::sort(each);
    medians.push_back(each[rounds / 2]);
  }
  return medians;
}

bool compare(const Cublas& cublas, const Function& tuned, const Function& untuned,
             const Values& size) {
  const Device& device = tuned.device();
  const auto m = static_cast<int>(size.at("m").integer());
  const auto n = static_cast<int>(size.at("n").integer());
  const auto k = static_cast<int>(size.at("k").integer());
  auto matrix = [&device, engine = std::mt19937(m)](std::size_t rows, std::size_t columns) mutable {
    return random_matrix(device, rows * columns, engine);
  };
  const Matrix a = matrix(m, k);
  const Matrix b = matrix(n, k);
  const Matrix c[] = {matrix(m, n), matrix(m, n), matrix(m, n)};
  const std::vector<double> times =
      time_in_turns(device, {[&] { cublas.multiply(a, b, c[0], m, n, k); },
                             [&] { untuned.launch(Range{n, m}, a, b, c[1], m, n, k); },
                             [&] { tuned.launch(Range{n, m}, a, b, c[2], m, n, k); }});

  fmt::print("\n{}: {}\n", to_string(size), to_string(tuned.plan(Range{n, m}, size).config()));
  const char* names[] = {"cuBLAS", "default", "tuned"};
  bool agrees = true;
  for (std::size_t i = 0; i < times.size(); ++i) {
    const std::size_t wrong = i == 0 ? 0 : count_differences(c[i], c[0]);
    fmt::print("  {:8} {:8.1f} us {:5.0f} TFLOP/s {:6.1f}% of cuBLAS, {} elements differ\n",
               names[i], times[i], 2e-6 * m * n * k / times[i], 100 * times[0] / times[i], wrong);
    agrees = agrees && wrong == 0;
  }
  return agrees;
}

bool run(const char* folder) {
  const Session session;
  const TuneReport report =
      tune(session, {.paths = {folder}, .kernels = {"gemm"}}, {.devices = {"cuda"}});
  for (const TuneResult& result : report.results) {
    const auto passed = std::ranges::count_if(result.trials, [](const Trial& trial) {
      return trial.status == Trial::Status::ok || trial.status == Trial::Status::pruned;
    });
    fmt::print("{}, {}: {} of {} trials passed. {}\n", result.model, to_string(result.size), passed,
               result.trials.size(), result.error);
  }
  if (!report.ok()) return false;

  const Device device = Device::select("cuda");
  const Kernel kernel = Kernel::from_file(folder, "gemm");
  const Function tuned = session.get(kernel, device);
  const Function untuned = Session({.tuning = TuningPolicy::off}).get(kernel, device);
  const Cublas cublas;
  bool agrees = true;
  for (const TuneResult& result : report.results)
    agrees = compare(cublas, tuned, untuned, result.size.named) && agrees;
  return agrees;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: ktune-bench-gemm KERNELS\n", stderr);
    return 2;
  }
  return run(argv[1]) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
