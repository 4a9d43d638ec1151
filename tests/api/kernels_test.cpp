// Each kernel in kernels/ against a reference in double precision, at sizes that fill no block.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "tests/api/fixture.hpp"

namespace ktune::test {
namespace {

class Kernels : public OnDevice {
 protected:
  /// The table's kernel with the first and with the last value of each parameter that is a macro.
  /// Empty if it is not for this back end.
  std::vector<Function> versions(const char* name, const Values& variant = {}) const {
    const Kernel kernel = Kernel::from_file(kernels_folder(), name).with(variant);
    const std::vector<std::string>& only = kernel.options().backends;
    if (!only.empty() && only.front() != device().info().backend) return {};
    if (is_opencl() && kernel.language() != Language::opencl) return {};
    Values last;
    for (const Choice& choice : kernel.options().tune) {
      if (!choice.name.starts_with("block_size")) last[choice.name] = choice.values.back();
    }
    return {session.get(kernel, device()), session.get(kernel.with(last), device())};
  }

  /// A kernel's OpenCL twin, which runs everywhere, and the kernel itself if it runs here.
  std::vector<Function> twins(const std::string& name) const {
    std::vector<Function> functions{versions((name + "_cl").c_str()).at(0)};
    if (!is_opencl()) functions.push_back(versions(name.c_str()).at(0));
    return functions;
  }

  static void expect_near(const std::vector<float>& got, const std::vector<double>& want) {
    ASSERT_EQ(got.size(), want.size());
    for (std::size_t i = 0; i < got.size(); ++i) {
      ASSERT_NEAR(got[i], want[i], 2e-5 * (1 + std::abs(want[i]))) << "at " << i;
    }
  }
};

#define KTUNE_SKIP_IF_EMPTY(functions) \
  if ((functions).empty()) GTEST_SKIP() << "this kernel is not for " << device().id()

TEST_F(Kernels, Saxpy) {
  const int n = 1001;
  const std::vector<float> x = random_floats(n);
  const std::vector<float> y = random_floats(n);
  std::vector<double> want(n);
  for (int i = 0; i < n; ++i) want[i] = 2.5 * x[i] + y[i];
  for (const Function& saxpy : twins("saxpy")) {
    const Buffer<float> result(device(), y);
    saxpy.launch(Range{n}, 2.5F, Buffer<float>(device(), x), result, n);
    expect_near(result.read(), want);
  }
}

TEST_F(Kernels, MatrixProduct) {
  const int m = 70;
  const int n = 37;
  const int k = 45;
  const std::vector<float> a = random_floats(m * k);
  const std::vector<float> b = random_floats(k * n);
  std::vector<double> want(m * n);
  for (int i = 0; i < m * n; ++i) {
    for (int j = 0; j < k; ++j) want[i] += double{a[i / n * k + j]} * b[j * n + i % n];
  }
  const std::vector<Function> functions = versions("matmul");
  KTUNE_SKIP_IF_EMPTY(functions);
  for (const Function& matmul : functions) {
    const Buffer<float> c = filled(m * n, -1.0F);
    matmul.launch(Range{n, m}, Buffer<float>(device(), a), Buffer<float>(device(), b), c, m, n, k);
    expect_near(c.read(), want);
  }
}

TEST_F(Kernels, Convolution) {
  const int w = 53;
  const int h = 71;
  const std::vector<float> image = random_floats(w * h);
  for (const int radius : {2, 3}) {
    const int side = 2 * radius + 1;
    const std::vector<float> weights = random_floats(side * side);
    std::vector<double> want(w * h);
    for (int i = 0; i < w * h; ++i) {
      for (int tap = 0; tap < side * side; ++tap) {
        const int x = std::clamp(i % w + tap % side - radius, 0, w - 1);
        const int y = std::clamp(i / w + tap / side - radius, 0, h - 1);
        want[i] += double{weights[tap]} * image[y * w + x];
      }
    }
    const std::vector<Function> functions = versions("convolution", {{"RADIUS", radius}});
    KTUNE_SKIP_IF_EMPTY(functions);
    for (const Function& convolution : functions) {
      const Buffer<float> out = filled(w * h, -1.0F);
      convolution.launch(Range{w, h}, Buffer<float>(device(), image),
                         Buffer<float>(device(), weights), out, w, h);
      expect_near(out.read(), want);
    }
  }
}

TEST_F(Kernels, Reduction) {
  const int n = 50001;
  const std::vector<float> values = random_floats(n);
  const std::vector<Function> functions = versions("reduce");
  KTUNE_SKIP_IF_EMPTY(functions);
  for (const Function& reduce : functions) {
    const Plan plan = reduce.plan(Range{n});
    const Buffer<float> sums = filled(plan.grid().x, -1.0F);
    plan.launch(Buffer<float>(device(), values), sums, n);
    const std::vector<float> partial = sums.read();
    EXPECT_NEAR(std::accumulate(partial.begin(), partial.end(), 0.0),
                std::accumulate(values.begin(), values.end(), 0.0), 0.02);
  }
}

TEST_F(Kernels, Transpose) {
  const int w = 45;
  const int h = 19;
  const std::vector<float> in = random_floats(w * h);
  std::vector<float> want(w * h);
  for (int i = 0; i < w * h; ++i) want[i % w * h + i / w] = in[i];
  const std::vector<Function> functions = versions("transpose");
  const Buffer<float> out = filled(w * h, -1.0F);
  functions.at(0).launch(Range{w, h}, Buffer<float>(device(), in), out, w, h);
  EXPECT_EQ(out.read(), want);
}

TEST_F(Kernels, Gather) {
  const int n = 333;
  const int entries = 101;
  const int reads = 17;
  const std::vector<float> table = random_floats(entries);
  std::vector<int> strides(n);
  std::vector<double> want(n);
  for (int i = 0; i < n; ++i) {
    strides[i] = i * 7 % entries;
    for (int j = 1; j <= reads; ++j) want[i] += table[j * strides[i] % entries];
  }
  const std::vector<Function> functions = versions("gather");
  KTUNE_SKIP_IF_EMPTY(functions);
  const Buffer<float> out = filled(n, -1.0F);
  functions[0].launch(Range{n}, Buffer<float>(device(), table), entries,
                      Buffer<int>(device(), strides), reads, out, n);
  expect_near(out.read(), want);
}

TEST_F(Kernels, ShallowWater) {
  const int nx = 37;
  const int ny = 21;
  const double ratio = 0.05;
  const std::vector<float> state[] = {random_floats(nx * ny, 1, 2),
                                      random_floats(nx * ny, -0.5, 0.5),
                                      random_floats(nx * ny, -0.5, 0.5)};
  // Each of a cell's four faces adds a quarter of the neighbour, less what flows out that way.
  std::vector<std::vector<double>> want(3, std::vector<double>(nx * ny));
  for (int i = 0; i < nx * ny; ++i) {
    for (const auto& [axis, step] : {std::pair{1, -1}, {1, 1}, {2, -1}, {2, 1}}) {
      const int position = (axis == 1 ? i % nx : i / nx) + step;
      const bool wall = position < 0 || position == (axis == 1 ? nx : ny);
      const int j = wall ? i : i + step * (axis == 1 ? 1 : nx);
      double q[] = {state[0][j], state[1][j], state[2][j]};
      if (wall) q[axis] = -q[axis];
      for (int part = 0; part < 3; ++part) {
        const double flux = q[part] * q[axis] / q[0] + (part == axis ? 9.81 / 2 * q[0] * q[0] : 0);
        want[part][i] += q[part] / 4 - step * ratio / 2 * flux;
      }
    }
  }
  for (const Function& step : twins("shallow_water")) {
    const Buffer<float> next[] = {filled(nx * ny, -9.0F), filled(nx * ny, -9.0F),
                                  filled(nx * ny, -9.0F)};
    step.launch(Range{nx, ny}, Buffer<float>(device(), state[0]), Buffer<float>(device(), state[1]),
                Buffer<float>(device(), state[2]), next[0], next[1], next[2], nx, ny,
                static_cast<float>(ratio));
    for (int part = 0; part < 3; ++part) expect_near(next[part].read(), want[part]);
  }
}

TEST_F(Kernels, Gemm) {
  if (device().info().targets.front() != "cuda:sm_90") GTEST_SKIP() << "it needs a Hopper GPU";
  // Two blocks get several tiles each, and every axis ends inside a tile.
  const int m = 333;
  const int n = 520;
  const int k = 328;
  const auto widen = [](std::uint16_t bits) { return std::bit_cast<float>(unsigned{bits} << 16); };
  const auto random_bfloats = [](std::size_t count) {
    std::vector<std::uint16_t> values;
    for (const float value : random_floats(count, -1, 1))
      values.push_back(static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(value) >> 16));
    return values;
  };
  const std::vector<std::uint16_t> a = random_bfloats(m * k);
  const std::vector<std::uint16_t> b = random_bfloats(n * k);
  std::vector<double> want(m * n);
  for (int i = 0; i < m * n; ++i) {
    for (int j = 0; j < k; ++j)
      want[i] += double{widen(a[i / n * k + j])} * widen(b[i % n * k + j]);
  }
  const Kernel gemm = Kernel::from_file(kernels_folder(), "gemm");
  for (const Kernel& kernel :
       {Kernel::from_file(kernels_folder(), "gemm_plain"), gemm,
        gemm.with({{"BN", 256}, {"CLUSTER_M", 2}, {"BLOCKS", 2}}),
        gemm.with({{"BM", 64}, {"BN", 64}, {"CLUSTER_N", 2}, {"BLOCKS", 2}})}) {
    const Buffer<std::uint16_t> c = filled<std::uint16_t>(m * n, 0xffff);
    session.get(kernel, device())
        .launch(Range{n, m}, Buffer(device(), a), Buffer(device(), b), c, m, n, k);
    const std::vector<std::uint16_t> got = c.read();
    for (int i = 0; i < m * n; ++i)
      ASSERT_NEAR(widen(got[i]), want[i], 1e-3 + std::abs(want[i]) / 256) << "at " << i;
  }

  // Its reference takes pointers in place of the tensor maps.
  const TuneResult result =
      session.get(gemm, device())
          .tune({.budget = 4}, Range{n, m}, Buffer(device(), a), Buffer(device(), b),
                filled<std::uint16_t>(m * n, 0), m, n, k);
  EXPECT_GT(result.trials.size(), 1U);
  for (const Trial& trial : result.trials) EXPECT_TRUE(trial.time_ms) << trial.reason;
}

TEST_F(Kernels, MatrixVectorProduct) {
  const int rows = 23;
  const int columns = 75;
  const std::vector<float> a = random_floats(rows * columns);
  const std::vector<float> x = random_floats(columns);
  std::vector<double> want(rows);
  for (int i = 0; i < rows * columns; ++i) want[i / columns] += double{a[i]} * x[i % columns];
  const std::vector<Function> functions = versions("matvec");
  KTUNE_SKIP_IF_EMPTY(functions);
  for (const Function& matvec : functions) {
    const Buffer<float> y = filled(rows, -1.0F);
    matvec.launch(Range{rows}, Buffer<float>(device(), a), Buffer<float>(device(), x), y, rows,
                  columns);
    expect_near(y.read(), want);
  }
}

}  // namespace
}  // namespace ktune::test
