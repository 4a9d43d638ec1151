// Steps that are a program's own function, and those of a manifest.

#include <fstream>

#include "tests/api/tuning_fixture.hpp"

namespace ktune::test {
namespace {

class Steps : public Tuning {
 protected:
  /// Sums the columns of a matrix in SPLIT parts. It drops the rows that are left over.
  static constexpr const char* source = R"(
    __kernel void partial(__global const float* w, __global float* parts, int k, int n) {
      const int c = get_global_id(0), s = get_global_id(1);
      if (c >= n || s >= SPLIT) return;
      float sum = 0;
      for (int j = 0; j < k / SPLIT; ++j) sum += w[(j * SPLIT + s) * n + c];
      parts[s * n + c] = sum;
    }
    __kernel void finish(__global const float* parts, __global float* y, int n) {
      const int c = get_global_id(0);
      if (c >= n) return;
      float sum = 0;
      for (int s = 0; s < SPLIT; ++s) sum += parts[s * n + c];
      y[c] = sum;
    })";

  static void column_sums(Launches& step, View<float> w, View<float> y, int k, int n) {
    const View<float> parts = step.workspace<float>(step["SPLIT"] * n);
    step.launch("partial", Range{n, step["SPLIT"]}, w, parts, k, n);
    step.launch("finish", Range{n}, parts, y, n);
  }

  template <class Body>
  StepFunction step_of(Body body) const {
    const KernelOptions options = only({{"block_size_y", {1}}}, {.language = Language::opencl});
    return session.get(Step("sums",
                            {Kernel::from_source(source, "partial", options),
                             Kernel::from_source(source, "finish", options)},
                            {.tune = {{"SPLIT", {1, 4}}}, .names = {"w", "y", "k", "n"}}, body),
                       device());
  }
};

TEST_F(Steps, OneFunctionServesToTuneAndToRunAndItsWinnerOnlyWhereItIsRight) {
  const StepFunction step = step_of(column_sums);
  const Buffer<float> w = filled(64 * 200, 1.0F);
  Buffer<float> y = filled(200, -1.0F);
  EXPECT_THAT(statuses(step.tune(w, y, 64, 200)), testing::ElementsAre(Status::ok, Status::ok));
  const TuneResult result = step.tune({.config = {{"SPLIT", 4}}}, w, y, 64, 200);
  EXPECT_THAT(result.scope, testing::Contains("k % 4 == 0"));
  EXPECT_THAT(y.read(), Each(-1.0F));

  for (const int k : {64, 63, 60, 60, 7, 64}) {
    step.launch(w, y, k, 200);
    EXPECT_THAT(y.read(), Each(static_cast<float>(k)));
    const StepPlan plan = step.plan(w, y, k, 100);
    EXPECT_EQ(plan.config().at("SPLIT"), Value(k % 4 == 0 ? 4 : 1));
    EXPECT_EQ(plan.config().at("finish.block_size_x"), Value(64));
  }

  const Stream stream(device());
  const StepPlan plan = step.on(stream).plan(w, y, 32, 200);
  EXPECT_EQ(plan.is_graph(), device().info().backend == "cuda" || device().info().backend == "hip");
  EXPECT_THAT(y.read(), Each(64.0F));
  plan.launch();
  EXPECT_THAT(y.read(), Each(32.0F));
  EXPECT_THAT(
      [&] { step.launch(w, filled(200, 0.0), 64, 200); },
      ThrowsMessage<InputError>(HasSubstr("argument 2 of a step has type a buffer of float")));
}

TEST_F(Steps, ASizeThatNoProbeCanChangeStaysAsItWasTuned) {
  const StepFunction step = step_of([](Launches& launches, View<float> w, View<float> y) {
    column_sums(launches, w, y, static_cast<int>(w.count / y.count), static_cast<int>(y.count));
  });
  const Buffer<float> y = filled(50, -1.0F);
  const Buffer<float> w = filled(64 * 50, 1.0F);
  step.tune({.config = {{"SPLIT", 4}}}, w, y);
  EXPECT_TRUE(step.plan(w, y).tuned());
  step.launch(filled(63 * 50, 1.0F), y);
  EXPECT_THAT(y.read(), Each(63.0F));
}

TEST_F(Steps, AManifestsStepTakesItsArgumentsByNameAndItsKernelsShareTheirVariables) {
  if (is_opencl()) GTEST_SKIP() << "OpenCL C has no variables that kernels can write";
  std::ofstream(folder / "k.cu") << R"(
    __device__ int offset;
    __global__ void produce(const float* x, float* tmp, int n, int shift) {
      const int i = blockIdx.x * block_size_x + threadIdx.x;
      if (i == 0) offset = shift;
      if (i < n) tmp[LAYOUT ? n - 1 - i : i] = x[i];
    }
    __global__ void consume(const float* tmp, float* y, int n) {
      const int i = blockIdx.x * block_size_x + threadIdx.x;
      if (i < n) y[i] = tmp[LAYOUT ? n - 1 - i : i] + offset;
    })";
  std::ofstream(folder / "ktune.toml") << R"(
    [kernel.produce]
    source = "k.cu"
    range = ["n"]
    tune = { block_size_x = [32], cache_config = ["PREFER_NONE"] }
    args = { shift = 3 }
    [kernel.consume]
    source = "k.cu"
    range = ["n"]
    tune = { block_size_x = [32, 64], cache_config = ["PREFER_NONE"] }
    [step.advance]
    kernels = ["produce", "consume"]
    sizes = [{ n = 1000 }]
    tune = { LAYOUT = [0, 1] }
    buffers = { x = { count = "n" }, y = { count = "n" }, tmp = { count = "n", compare = "none" } })";
  const StepFunction step = session.get(Step::from_file(folder, "advance"), device());
  const Buffer<float> x = filled(500, 1.0F);
  const Buffer<float> y = filled(500, 0.0F);
  const Fields arguments{{"n", 500}, {"x", x}, {"y", y}};
  const Values chosen{{"LAYOUT", 1}, {"consume.block_size_x", 64}};
  step.tune({.config = chosen}, arguments);
  step.launch(arguments);
  EXPECT_THAT(y.read(), Each(4.0F));
  const StepPlan plan = step.plan(Fields{{"n", 499}, {"x", x}, {"y", y}, {"shift", 5}});
  EXPECT_THAT(plan.config(), testing::IsSupersetOf(chosen));
  plan.launch();
  EXPECT_EQ(y.read()[498], 6);
  EXPECT_EQ(y.read()[499], 4);

  const auto refuses = [&](const Fields& given, const char* message) {
    EXPECT_THAT([&] { step.launch(given); }, ThrowsMessage<InputError>(HasSubstr(message)));
  };
  refuses({{"n", 500}, {"x", x}}, "needs its buffer \"y\"");
  refuses({{"n", 501}, {"x", x}, {"y", y}},
          "the buffer \"x\" has 500 elements, but this step needs 501");
  refuses({{"n", 500}, {"x", x}, {"y", y}, {"shfit", 1}}, "did you mean \"shift\"?");
}

}  // namespace
}  // namespace ktune::test
