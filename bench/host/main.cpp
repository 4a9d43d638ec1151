// CUDA kernels on the host back end, beside OpenMP loops and beside their OpenCL twins on PoCL.
// Usage: ktune-bench-host KERNELS [NAME...], where KERNELS is the project's kernels/ folder.

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <ktune/ktune.hpp>
#include <random>

#include "bench/host/contest.hpp"

namespace bench {
namespace {

using Floats = ktune::Buffer<float>;

constexpr const char* loops_source =
#include "loops.inc"
    ;
constexpr const char* twins_source =
#include "twins.inc"
    ;
constexpr const char* textbook_source =
#include "textbook.inc"
    ;
constexpr const char* textbook_twins_source =
#include "textbook_twins.inc"
    ;

constexpr double openmp_target = 1.25, pocl_target = 2;

/// The loops are compiled here and not with this program, so that "native" is this machine.
void* load_loops() {
  std::string folder = std::filesystem::temp_directory_path() / "ktune-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot make " + folder);
  std::ofstream(folder + "/loops.c") << loops_source;
  const std::string command = fmt::format(
      "cc -O3 -march=native -fopenmp -fPIC -shared '{0}/loops.c' -o '{0}/loops.so'", folder);
  // NOLINTNEXTLINE(bugprone-command-processor)
  void* library = std::system(command.c_str()) == 0
                      ? dlopen((folder + "/loops.so").c_str(), RTLD_NOW)
                      : nullptr;
  std::filesystem::remove_all(folder);
  if (library == nullptr) throw std::runtime_error("cannot compile the OpenMP loops with cc");
  return library;
}

ktune::Device find_pocl() {
  for (int index = 0;; ++index) {
    const ktune::Device device = ktune::Device::select(fmt::format("opencl:{}", index));
    if (device.info().type == "cpu") return device;
  }
}

std::vector<float> random(std::size_t count, float least, float most) {
  std::minstd_rand engine(count);
  std::uniform_real_distribution<float> values(least, most);
  std::vector<float> made(count);
  std::ranges::generate(made, [&] { return values(engine); });
  return made;
}

float* data(const Floats& buffer) { return static_cast<float*>(buffer.native()); }

/// Launches with these arguments, which must outlive the result, and reads `out`.
template <class... Args>
Side launches(const ktune::Function& function, const ktune::Launch& shape, const Floats& out,
              const Args&... args) {
  return {[function, shape, &args...] {
            function.launch(shape, args...);
            function.device().synchronize();
          },
          [&out] { return out.read(); }};
}

class Contests {
 public:
  explicit Contests(std::filesystem::path kernels) : kernels_(std::move(kernels)) {
    fmt::print("{}, {} cores, {}; {}\n", host_.name(), host_.info().compute_units, host_.target(),
               pocl_.info().driver);
  }

  bool saxpy() const {
    const int n = 1 << 23;
    const float a = 2;
    const std::vector<float> values = random(n, 0, 1);
    const Floats x(host_, values), y(host_, values), peer_y(host_, values);
    const auto loop =
        reinterpret_cast<void (*)(float, float*, float*, int)>(dlsym(loops_, "saxpy"));
    return contest("saxpy", launches(shipped("saxpy"), ktune::Range{n}, y, a, x, y, n), "OpenMP",
                   {[&] { loop(a, data(x), data(peer_y), n); }, [&] { return peer_y.read(); }},
                   openmp_target);
  }

  bool shallow_water() const {
    const int nx = 2048, ny = 1024, n = nx * ny;
    const float step = 0.05F;
    const Floats h(host_, random(n, 1, 2)), hu(host_, random(n, -0.5, 0.5)),
        hv(host_, random(n + 1, -0.5, 0.5));
    const Floats next_h(host_, n), next_hu(host_, n), next_hv(host_, n);
    const Floats peer_h(host_, n), peer_hu(host_, n), peer_hv(host_, n);
    using Loop = void (*)(float*, float*, float*, float*, float*, float*, int, int, float);
    const auto loop = reinterpret_cast<Loop>(dlsym(loops_, "shallow_water"));
    const auto run = [&] {
      loop(data(h), data(hu), data(hv), data(peer_h), data(peer_hu), data(peer_hv), nx, ny, step);
    };
    return contest("shallow_water",
                   launches(shipped("shallow_water"), ktune::Range{nx, ny}, next_hu, h, hu, hv,
                            next_h, next_hu, next_hv, nx, ny, step),
                   "OpenMP", {run, [&] { return peer_hu.read(); }}, openmp_target);
  }

  bool matmul() const {
    const int n = 512;
    const std::vector<float> left = random(n * n, 0, 1), right = random(n * n + 1, 0, 1);
    const Floats a(host_, left), b(host_, right), c(host_, n * n);
    const Floats peer_a(pocl_, left), peer_b(pocl_, right), peer_c(pocl_, n * n);
    const ktune::Launch shape(ktune::Grid{n / 16, n / 16}, ktune::Block{16, 16});
    return contest("matmul", launches(shipped("matmul"), shape, c, a, b, c, n, n, n), "PoCL",
                   launches(twin(twins_source, "matmul", {{"ROWS", 1}}), shape, peer_c, peer_a,
                            peer_b, peer_c, n, n, n),
                   pocl_target);
  }

  bool tiled_product() const {
    const int n = 500;
    const std::vector<float> left = random(n * n, 0, 1), right = random(n * n + 1, 0, 1);
    const Floats a(host_, left), b(host_, right), c(host_, n * n);
    const Floats peer_a(pocl_, left), peer_b(pocl_, right), peer_c(pocl_, n * n);
    const ktune::Launch shape(ktune::Grid{32, 32}, ktune::Block{16, 16});
    return contest("tiled_product", launches(textbook("tiled_product"), shape, c, a, b, c, n),
                   "PoCL",
                   launches(twin(textbook_twins_source, "tiled_product"), shape, peer_c, peer_a,
                            peer_b, peer_c, n),
                   pocl_target);
  }

  bool reduce() const {
    return sum("reduce", shipped("reduce"), twin(twins_source, "reduce", {{"ITEMS", 16}}), 1 << 24,
               16);
  }

  bool textbook_sum(const std::string& name, int items) const {
    return sum(name, textbook(name), twin(textbook_twins_source, name), 1U << 22, items);
  }

 private:
  template <class Count>
  bool sum(const std::string& name, const ktune::Function& ours, const ktune::Function& theirs,
           Count n, int items) const {
    constexpr int threads = 256;
    const Count blocks = n / threads / items;
    const std::vector<float> values = random(n, 0, 1);
    const Floats in(host_, values), out(host_, blocks);
    const Floats peer_in(pocl_, values), peer_out(pocl_, blocks);
    const ktune::Launch shape(ktune::Grid{blocks}, ktune::Block{threads});
    return contest(name, launches(ours, shape.shared(threads * sizeof(float)), out, in, out, n),
                   "PoCL", launches(theirs, shape, peer_out, peer_in, peer_out, n), pocl_target);
  }

  ktune::Function shipped(std::string_view name) const {
    return session_.get(ktune::Kernel::from_file(kernels_, name), host_);
  }
  ktune::Function textbook(std::string_view name) const {
    return session_.get(ktune::Kernel::from_source(textbook_source, name), host_);
  }
  ktune::Function twin(const char* source, std::string_view name, ktune::Values macros = {}) const {
    const ktune::KernelOptions options{.language = ktune::Language::opencl,
                                       .defines = std::move(macros)};
    return session_.get(ktune::Kernel::from_source(source, name, options), pocl_);
  }

  std::filesystem::path kernels_;
  /// Default configurations, compiled afresh.
  ktune::Session session_{{.cache = "off", .tuning = ktune::TuningPolicy::off}};
  ktune::Device host_ = ktune::Device::select("host"), pocl_ = find_pocl();
  void* loops_ = load_loops();
};

int run(const std::filesystem::path& kernels, const std::vector<std::string>& names) {
  const Contests contests(kernels);
  const std::pair<std::string, std::function<bool()>> all[] = {
      {"saxpy", [&] { return contests.saxpy(); }},
      {"shallow_water", [&] { return contests.shallow_water(); }},
      {"matmul", [&] { return contests.matmul(); }},
      {"reduce", [&] { return contests.reduce(); }},
      {"tiled_product", [&] { return contests.tiled_product(); }},
      {"tree_sum", [&] { return contests.textbook_sum("tree_sum", 1); }},
      {"shuffle_sum", [&] { return contests.textbook_sum("shuffle_sum", 4); }}};
  print_heading();
  int missed = 0;
  for (const auto& [name, meets_target] : all) {
    if (names.empty() || std::ranges::count(names, name) > 0) missed += meets_target() ? 0 : 1;
  }
  return missed > 0 ? 1 : 0;
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  if (count < 2) {
    std::fputs("usage: ktune-bench-host KERNELS [NAME...]\n", stderr);
    return 2;
  }
  try {
    return bench::run(arguments[1], {arguments + 2, arguments + count});
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::fputc('\n', stderr);
    return 2;
  }
}
