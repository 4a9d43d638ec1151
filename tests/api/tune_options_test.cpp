// The ways of checking, the places where candidates run, and tuning at a first launch.

#include "tests/api/tuning_fixture.hpp"

namespace ktune::test {
namespace {

using testing::ElementsAre;
using Mode = TuneOptions::Mode;

/// Right only with blocks of 64.
constexpr const char* block_adder = "KERNEL void k(GLOBAL float* x) { x[INDEX] += BLOCK; }";

KernelOptions blocks(std::vector<Value> sizes, KernelOptions options = {}) {
  options.tune = {{"block_size_x", std::move(sizes)}, {"cache_config", {"PREFER_NONE"}}};
  return options;
}

TEST_F(Tuning, ACallbackOrAReferenceKernelOverrulesTheDefaultWhereverCandidatesRun) {
  const Function function = get(block_adder, blocks({32, 64}));
  const Kernel reference = portable("KERNEL void k(GLOBAL float* x) { x[INDEX] += 64; }");
  const auto is_right = [](const Outputs& outputs) { return outputs.get<float>("x").back() == 65; };
  const Buffer<float> x = filled(256, 1.0F);
  for (const Mode mode : {Mode::worker, Mode::in_process, Mode::in_place}) {
    for (TuneOptions options :
         {TuneOptions{.check = is_right}, TuneOptions{.reference = reference}}) {
      options.mode = mode;
      options.fresh = true;
      const TuneResult result = function.tune(options, Range{256}, x);
      EXPECT_THAT(statuses(result), ElementsAre(Status::wrong_result, Status::ok));
      EXPECT_EQ(function.plan(Range{256}).block().x, 64);
      EXPECT_THAT(x.read(), Each(1.0F));
    }
  }
  EXPECT_THAT(
      [&] {
        function.tune({.mode = Mode::in_place, .check = [](const Outputs&) { return false; }},
                      Range{256}, x);
      },
      ThrowsMessage<TuningError>(HasSubstr("every configuration disagrees")));
  EXPECT_THAT(x.read(), Each(1.0F));
}

TEST_F(Tuning, InPlaceFollowsPointersInsideBuffers) {
  if (is_opencl()) GTEST_SKIP() << "an OpenCL buffer has no address";
  const Function function = get(
      "KERNEL void k(float* const* rows, float* all) { rows[0][INDEX] += 1; }", blocks({32, 64}));
  const Buffer<float> all = filled(64, 1.0F);
  const Buffer<void*> rows = filled(1, all.native());
  const TuneResult result = function.tune({.mode = Mode::in_place}, Range{64}, rows, all);
  EXPECT_THAT(statuses(result), ElementsAre(Status::ok, Status::ok));
  EXPECT_THAT(all.read(), Each(1.0F));
}

TEST_F(Tuning, LargeResultsAreHeldToTheToleranceOfTheirType) {
  if (!device().info().has(Precision::double_)) GTEST_SKIP() << "the device has no doubles";
  const Function function = get(R"(
    KERNEL void k(GLOBAL float* f, GLOBAL double* d, GLOBAL int* i) {
      const bool last = INDEX == 131071;
      f[INDEX] = 1 + (BLOCK == 8 ? 1e-5f : last && BLOCK == 16 ? 1e-3f : 0);
      d[INDEX] = 1 + (BLOCK == 8 ? 1e-11 : last && BLOCK == 32 ? 1e-9 : 0);
      i[INDEX] = 1000000 + (last && BLOCK == 64);
      if (last && BLOCK == 128) f[INDEX] = (f[INDEX] - 1) / (f[INDEX] - 1);
    })",
                                blocks({256, 8, 16, 32, 64, 128}));
  const std::size_t n = 131072;
  const TuneResult result = function.tune(Range{n}, filled(n, 0.0F), filled(n, 0.0), filled(n, 0));
  EXPECT_THAT(statuses(result),
              ElementsAre(Status::ok, Status::ok, Status::wrong_result, Status::wrong_result,
                          Status::wrong_result, Status::wrong_result));
}

TEST_F(Tuning, TheCarveOutAndTheRegisterCapAreParameters) {
  const Limits& limits = device().info().limits;
  const Function function =
      get(block_adder, only({{"shared_carveout", {-1, 100}}, {"max_registers", {0, 32}}}));
  const TuneResult result =
      function.tune({.flush_l2 = limits.has_carveout}, Range{64}, filled(64, 1.0F));
  EXPECT_EQ(result.trials.size(), limits.has_carveout ? 4 : 2);
  EXPECT_THAT(statuses(result), Each(Status::ok));
  EXPECT_EQ(function.plan(Range{64}).config(), result.best.config);
}

TEST_F(Tuning, AFirstLaunchTunesWhereNoRecordIsNearAndOtherwiseWarnsOnce) {
  const Session eager({.cache = folder / "cache.db",
                       .tuning = TuningPolicy::first_launch,
                       .tuning_time = Seconds(60)});
  const Function function = eager.get(
      portable("KERNEL void k(GLOBAL float* x) { x[INDEX] += 1; }", blocks({32, 64})), device());
  const Buffer<float> x = filled(8192, 0.0F);
  testing::internal::CaptureStderr();
  function.launch(Range{1024}, x.native());
  function.launch(Range{4096}, x.native());
  const std::string warnings = testing::internal::GetCapturedStderr();
  EXPECT_THAT(warnings, HasSubstr("x is a raw pointer"));
  EXPECT_EQ(std::ranges::count(warnings, '\n'), 1);
  EXPECT_EQ(eager.records().size(), 0);

  for (const auto& [n, records] : {std::pair(1024, 1), {2048, 1}, {512, 1}, {4096, 2}}) {
    function.launch(Range{n}, x);
    EXPECT_EQ(eager.records().size(), records);
  }
  EXPECT_EQ(x.read().front(), 6.0F);
}

}  // namespace
}  // namespace ktune::test
