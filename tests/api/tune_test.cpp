#include <algorithm>
#include <numeric>

#include "tests/api/tuning_fixture.hpp"

namespace ktune::test {
namespace {

/// Adds 1 to each element, after a chain of `SPINS` steps that no compiler can shorten.
constexpr const char* spinner = R"(
KERNEL void k(GLOBAL float* x, int n) {
  if (INDEX >= n) return;
  float wasted = x[INDEX];
  for (int i = 0; i < SPINS; ++i) wasted = wasted * 0.5f + 1.0f;
  x[INDEX] += wasted < -1e30f ? 2.0f : 1.0f;
})";

TEST_F(Tuning, LeavesTheBuffersAloneAndALaterSessionUsesTheWinner) {
  const Kernel kernel = portable(spinner, only({{"SPINS", {20000, 1}}}));
  const Function function = session.get(kernel, device());
  const Plan before = function.plan(Range{512});
  const Buffer<float> x = filled(512, 5.0F);
  function.launch(Range{512}, x, 512);
  const TuneResult result = function.tune(Range{512}, x, 512);
  EXPECT_THAT(x.read(), Each(6.0F));
  EXPECT_EQ(result.best.config.at("SPINS"), Value(1));
  EXPECT_EQ(result.default_trial.config.at("SPINS"), Value(20000));
  EXPECT_EQ(function.plan(Range{512}).config(), result.best.config);
  EXPECT_EQ(before.config(), result.default_trial.config);

  const Session later = another_session();
  const Function again = later.get(kernel, device());
  again.launch(Range{512}, x, 512);
  EXPECT_THAT(x.read(), Each(7.0F));
  EXPECT_EQ(again.plan(Range{9999}).config(), result.best.config);
  EXPECT_FALSE(again.plan(Launch(Grid{8}, Block{64})).tuned());
  EXPECT_EQ(later.stats().compiled, 0);

  const Session without({.cache = folder / "cache.db", .tuning = TuningPolicy::off});
  EXPECT_FALSE(without.get(kernel, device()).plan(Range{512}).tuned());
  const Kernel narrowed = portable(spinner, only({{"SPINS", {20000}}}));
  EXPECT_FALSE(later.get(narrowed, device()).plan(Range{512}).tuned());
}

TEST_F(Tuning, ASweepOfBlocksAndCacheConfigurationsIsOneCompile) {
  const Function function =
      get("KERNEL void k(GLOBAL float* x, int n) { if (INDEX < n) x[INDEX] += 1; }",
          {.where = {"64 <= block_size_x <= 256"}});
  const TuneResult result = function.tune(Range{1000}, filled(1000, 1.0F), 1000);
  EXPECT_EQ(result.trials.size(), device().info().limits.has_cache_config ? 12 : 3);
  EXPECT_THAT(statuses(result), Each(Status::ok));
  EXPECT_EQ(session.stats().compiled, 1);
}

TEST_F(Tuning, EachSizeGetsTheNearestRecordWhoseConstraintsHold) {
  const Function function =
      get(R"(
    KERNEL void k(GLOBAL float* x, int n) {
      float wasted = 1;
      for (int i = 0; i < ((n < 100) == (MODE == 1) ? 1 : 50000); ++i) wasted = wasted * 0.5f + 1.0f;
      if (INDEX < n) x[INDEX] = wasted > 0;
    })",
          only({{"MODE", {1, 2}}}, {.where = {"n % MODE == 0"}, .range = {"n"}}));
  const auto mode_at = [&](int n) { return function.plan(Range{n}).config().at("MODE").integer(); };
  function.tune(Range{10}, filled(10, 0.0F), 10);
  function.tune(Range{1000}, filled(1000, 0.0F), 1000);
  EXPECT_EQ(mode_at(90), 1);
  EXPECT_EQ(mode_at(110), 2);
  EXPECT_EQ(mode_at(1001), 1);
}

TEST_F(Tuning, RejectsCandidatesThatAreWrongAndGoesOn) {
  const Function function = get(R"(
    KERNEL void k(GLOBAL float* out, int n) {
    #if MODE == 1
      if (INDEX < n / 2) out[INDEX] = INDEX;
    #elif MODE == 2
      this does not compile
    #else
      if (INDEX < n + (MODE == 3)) out[INDEX] = INDEX;
      if (MODE == 5 && INDEX == 0) out[n - 101] = 0;
    #endif
    })",
                                only({{"MODE", {0, 1, 2, 3, 4, 5}}}));
  const TuneResult result = function.tune(Range{100}, filled(100, -1.0F), 100);
  ASSERT_THAT(statuses(result),
              testing::ElementsAre(Status::ok, Status::wrong_result, Status::compile_error,
                                   Status::wrong_result, Status::ok, Status::wrong_result));
  EXPECT_THAT(result.trials[5].reason, HasSubstr("before the start of out"));
  EXPECT_THAT(result.trials[1].reason, HasSubstr("out: element 50 is left as it was"));
  EXPECT_THAT(result.trials[3].reason, HasSubstr("past the end of out"));
  EXPECT_FALSE(result.trials[1].time_ms.has_value());
}

TEST_F(Tuning, SurvivesCandidatesThatCrashOrHang) {
  Choice modes{"MODE", {0, 1, 2, 3}};
  std::vector<Status> expected{Status::ok, Status::crashed, Status::timeout, Status::ok};
  // A driver that compiles at a first launch is given much longer for it.
  if (device().info().compiles_for_each_block) {
    std::erase(modes.values, Value(2));
    std::erase(expected, Status::timeout);
  }
  const Function function = get(R"(
    KERNEL void k(GLOBAL volatile float* out, GLOBAL float* nowhere) {
      if (MODE == 1) nowhere[INDEX] = 1;
      while (MODE == 2 && out[INDEX] < 0) {}
      out[INDEX] = INDEX;
    })",
                                only({modes}));
  EXPECT_EQ(statuses(function.tune({.timeout = Seconds(2)}, Range{64}, filled(64, -1.0F), nullptr)),
            expected);
}

TEST_F(Tuning, ATreeReductionIsCheckedOnItsSum) {
  const char* tree = R"(
    KERNEL void k(GLOBAL const float* in, GLOBAL float* sums, int n) {
      SHARED float part[128];
      part[THREAD] = INDEX < n ? in[INDEX] : 0;
      for (int width = BLOCK / 2; width > 0; width /= 2) {
        SYNC;
        if (THREAD < width) part[THREAD] += part[THREAD + width];
      }
      if (THREAD == 0) sums[GROUP] = part[0];
    })";
  KernelOptions options{
      .tune = {{"block_size_x", {128, 96, 32}}, {"cache_config", {"PREFER_NONE"}}},
      .args = {{.name = "sums", .count = "grid_x", .compare = Compare::sum}}};
  const Function function = get(tree, options);
  const Buffer<float> sums = filled(8, -1.0F);
  const TuneResult result =
      function.tune(Range{1000}, Buffer<float>(device(), random_floats(1000)), sums, 1000);
  EXPECT_THAT(statuses(result), testing::ElementsAre(Status::ok, Status::wrong_result, Status::ok));
  EXPECT_THAT([&] { function.tune(Range{1000}, filled(1000, 0.0F), sums, 1000); },
              ThrowsMessage<TuningError>(HasSubstr("in is all zeros")));

  options.tune.erase(options.tune.begin());
  options.defaults = {{"block_size_x", 128}};
  const TuneResult unswept = get(tree, options).tune(Range{1000}, filled(1000, 1.0F), sums, 1000);
  EXPECT_EQ(unswept.trials.size(), 1);
  EXPECT_THAT(unswept.note, HasSubstr("threads cooperate"));
}

TEST_F(Tuning, RefusesDataThatCannotTellRightFromWrong) {
  const Function function =
      get("KERNEL void k(GLOBAL float* x, float by) { x[INDEX] = x[INDEX] * by / by; }", only({}));
  const Buffer<float> x = filled(64, 2.0F);
  EXPECT_THAT([&] { function.tune(Range{64}, x, 1.0F); },
              ThrowsMessage<TuningError>(HasSubstr("changed no buffer")));
  EXPECT_THAT([&] { function.tune(Range{64}, x, 0.0F); },
              ThrowsMessage<TuningError>(HasSubstr("only NaN")));
  EXPECT_THAT([&] { function.tune(Range{64}, x.native(), 3.0F); },
              ThrowsMessage<InputError>(HasSubstr("ktune::view")));
  EXPECT_THAT(session.records(), testing::IsEmpty());
}

TEST_F(Tuning, KeepsAliasedArgumentsAliased) {
  // Only if both names are one buffer does the second mode give what the first does.
  const Function function = get(R"(
    KERNEL void k(GLOBAL float* a, GLOBAL float* b) {
      if (MODE == 0) a[INDEX] += 1; else b[INDEX] += 1;
    })",
                                only({{"MODE", {0, 1}}}));
  const Buffer<float> x = filled(64, 1.0F);
  EXPECT_THAT(statuses(function.tune(Range{64}, x, x)), Each(Status::ok));
  EXPECT_EQ(function.tune(Range{64}, x, filled(64, 1.0F)).trials.at(1).status,
            Status::wrong_result);
}

TEST_F(Tuning, ReplaysWritesToVariables) {
  if (is_opencl()) GTEST_SKIP() << "OpenCL cannot reach a module's variables";
  const Function function =
      get("__constant__ float step; KERNEL void k(float* x) { x[INDEX] += MODE ? step : 3.0f; }",
          only({{"MODE", {0, 1}}}));
  const float step = 3;
  function.write_variable("step", std::as_bytes(std::span(&step, 1)));
  EXPECT_THAT(statuses(function.tune(Range{64}, filled(64, 1.0F))), Each(Status::ok));
}

}  // namespace
}  // namespace ktune::test
