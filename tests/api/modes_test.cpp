// Clusters, cooperative launches and overlap, in launches and in trials.

#include <numeric>

#include "tests/api/tuning_fixture.hpp"

namespace ktune::test {
namespace {

using testing::ElementsAre;

/// Tells the size of its cluster.
constexpr const char* clustered_kernel = R"(
  KERNEL void ATTRIBUTE k(int* x, int n) {
    unsigned size;
    asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(size));
    if (INDEX < n) x[INDEX] += SCALE * size + 1;
  })";

constexpr const char* normalizing_kernel = R"(
  #include <cooperative_groups.h>
  KERNEL void k(int* x, int* partial, int n) {
    __shared__ int sum;
    if (THREAD == 0) sum = 0;
    SYNC;
    for (int i = INDEX; i < n; i += gridDim.x * BLOCK) atomicAdd(&sum, x[i]);
    SYNC;
    if (THREAD == 0) partial[GROUP] = sum;
    cooperative_groups::this_grid().sync();
    int total = 0;
    for (int b = 0; b < gridDim.x; ++b) total += partial[b];
    for (int i = INDEX; i < n; i += gridDim.x * BLOCK) x[i] += total;
  })";

constexpr const char* adding_kernel =
    "KERNEL void k(GLOBAL int* x, int n) { if (INDEX < n) x[INDEX] += 1; }";

class Modes : public Tuning {
 protected:
  const Limits& limits() const { return device().info().limits; }
  Function clustered(const char* attribute, int scale, KernelOptions options = {}) const {
    options.defines = {{"ATTRIBUTE", attribute}, {"SCALE", scale}};
    return get(clustered_kernel, std::move(options));
  }
};

TEST_F(Modes, ADeviceSaysWhatItLacksAndIgnoresOverlap) {
  const Buffer<int> x = filled(100, 0);
  get(adding_kernel, {.cluster = {1}, .overlap = 1}).launch(Range{100}, x, 100);
  EXPECT_THAT(x.read(), Each(1));
  const auto launch = [&](KernelOptions options) {
    get(adding_kernel, std::move(options)).launch(Range{100}, x, 100);
  };
  EXPECT_THAT(
      [&] { launch({.cluster = {8, 4}}); },
      ThrowsMessage<InputError>(HasSubstr("it has clusters of 8x4 blocks, and the device")));
  EXPECT_THROW(Launch(Range{1}).cluster(Grid{0}), InputError);
  if (limits().has_cooperative) return;
  EXPECT_THAT([&] { launch({.cooperative = true}); },
              ThrowsMessage<InputError>(HasSubstr("cooperative launch, and the device has none")));
}

TEST_F(Modes, ClustersThatTheDeviceCannotHoldAreInvalidTrials) {
  const Function function = get(adding_kernel, only({{"C", {64, 1, 32}}}, {.cluster = {"C"}}));
  const Buffer<int> x = filled(4096, 0);
  EXPECT_EQ(function.plan(Range{4096}).cluster(), Grid{1});
  const TuneResult result = function.tune(Range{4096}, x, 4096);
  EXPECT_THAT(statuses(result), ElementsAre(Status::ok, Status::invalid, Status::invalid));
}

TEST_F(Modes, GridsAreRoundedToWholeClustersHoweverThoseAreGiven) {
  if (limits().max_cluster < 16) GTEST_SKIP() << "this device has no clusters of 16 blocks";
  const Function own = clustered("__cluster_dims__(4)", 1);
  const Function listed = clustered(" ", 1, {.cluster = {16}});
  const Function plain = clustered(" ", 1);
  for (const int n : {1024, 700, 5000, 1}) {
    const auto size_in = [&](const Function& function, const Launch& launch) {
      const Buffer<int> x = filled(n, 0);
      function.launch(launch, x, n);
      function.plan(launch).launch(x, n);
      const std::vector<int> found = x.read();
      EXPECT_THAT(found, Each(found[0]));
      return found[0] / 2 - 1;
    };
    EXPECT_EQ(size_in(own, Range{n}), 4);
    EXPECT_EQ(size_in(own, {Grid{n}, Block{32}}), 4);
    EXPECT_EQ(size_in(listed, Range{n}), 16);
    EXPECT_EQ(size_in(plain, Range{n}), 1);
    EXPECT_EQ(size_in(plain, Launch(Range{n}).cluster(Grid{2})), 2);
    EXPECT_EQ(size_in(plain, Launch(Range{n}).cluster(Grid{3})), 3);
  }
  EXPECT_EQ(own.plan(Range{700}).grid(), Grid{4});
  EXPECT_EQ(own.plan(Range{700}).cluster(), Grid{4});
  EXPECT_THAT([&] { own.plan(Launch(Range{700}).cluster(Grid{2})); },
              ThrowsMessage<InputError>(HasSubstr("differs from its __cluster_dims__")));
}

TEST_F(Modes, AKernelWithoutAGuardGetsNoMoreBlocks) {
  if (limits().max_cluster < 2) GTEST_SKIP() << "this device has no clusters";
  const Function function = get("KERNEL void k(int* x) { x[INDEX] += 1; }", {.cluster = {2}});
  const Plan plan = function.plan(Range{768});
  EXPECT_EQ(plan.grid().x * plan.block().x, 768U);
  EXPECT_THAT([&] { function.plan({Grid{3}, Block{256}}); },
              ThrowsMessage<InputError>(HasSubstr("do not fill whole clusters of 2")));
}

TEST_F(Modes, ClustersAreTunedWhetherCompiledInOrNot) {
  if (limits().max_cluster < 16) GTEST_SKIP() << "this device has no clusters of 16 blocks";
  const std::vector<Choice> sizes{{"C", {2, 1, 16}}};
  const Buffer<int> x = filled(5000, 0);
  for (const Function& function : {clustered("__cluster_dims__(C)", 0, only(sizes)),
                                   clustered(" ", 0, only(sizes, {.cluster = {"C"}}))}) {
    const TuneResult result = function.tune(Range{5000}, x, 5000);
    EXPECT_THAT(statuses(result), AllOf(testing::SizeIs(3), Each(Status::ok)));
    EXPECT_EQ(function.plan(Range{5000}).cluster(), Grid{result.best.config.at("C").integer()});
  }
}

TEST_F(Modes, ACooperativeGridShrinksIfTheKernelStridesByIt) {
  if (!limits().has_cooperative || device().info().backend != "cuda")
    GTEST_SKIP() << "this needs an NVIDIA GPU with cooperative launches";
  constexpr int n = 1 << 22;
  const KernelOptions options{
      .tune = {{"block_size_x", {256, 1024}}, {"cache_config", {"PREFER_NONE"}}},
      .args = {{.name = "partial", .count = "grid_x", .compare = Compare::none}}};
  const Function function = get(normalizing_kernel, options);
  for (const bool is_tuned : {false, true}) {
    const Buffer<int> x = filled(n, 1);
    const Plan plan = function.plan(Range{n});
    EXPECT_EQ(plan.tuned(), is_tuned);
    EXPECT_LT(plan.grid().x * plan.block().x, std::uint64_t{n});
    const Buffer<int> partial = filled(plan.grid().x, 0);
    plan.launch(x, partial, n);
    EXPECT_THAT(x.read(), Each(n + 1));
    if (is_tuned) break;
    EXPECT_THAT(statuses(function.tune(Range{n}, filled(n, 1), partial, n)),
                ElementsAre(Status::ok, Status::ok));
  }
}

TEST_F(Modes, ACooperativeGridThatCannotShrinkIsAnError) {
  if (!limits().has_cooperative) GTEST_SKIP() << "this device has no cooperative launch";
  constexpr int n = 1 << 22;
  const Function function = get(adding_kernel, {.cooperative = true});
  const Buffer<int> x = filled(n, 0);
  function.launch(Range{1000}, x, 1000);
  EXPECT_THAT([&] { function.launch(Range{n}, x, n); },
              ThrowsMessage<InputError>(HasSubstr("the device holds only")));
  const std::vector<int> found = x.read();
  EXPECT_EQ(std::accumulate(found.begin(), found.end(), 0), 1000);
}

TEST_F(Modes, AKernelThatAsksCooperatesUnlessItIsToldNotTo) {
  if (!limits().has_cooperative || device().info().backend != "cuda")
    GTEST_SKIP() << "this needs an NVIDIA GPU with cooperative launches";
  const char* source = R"(#include <cooperative_groups.h>
    KERNEL void k(int* x) { *x = cooperative_groups::this_grid().is_valid(); })";
  const Buffer<int> x = filled(1, -1);
  get(source, {.cooperative = false}).launch(Range{1 << 24}, x);
  EXPECT_THAT(x.read(), Each(0));
  get(source).launch(Range{1000}, x);
  EXPECT_THAT(x.read(), Each(1));
  EXPECT_THROW(get(source).launch(Range{1 << 24}, x), InputError);
}

TEST_F(Modes, ASearchStartsFromADefaultWhoseCooperativeGridFits) {
  if (!limits().has_cooperative) GTEST_SKIP() << "this device has no cooperative launch";
  const Function function = get(adding_kernel, only({{"BLOCKS", {1000000, 16, 32}}},
                                                    {.grid = {"BLOCKS"}, .cooperative = true}));
  EXPECT_EQ(function.plan(Range{1000}).grid(), Grid{16});
  const TuneResult result = function.tune(Range{1000}, filled(1000, 0), 1000);
  EXPECT_THAT(statuses(result),
              testing::UnorderedElementsAre(Status::ok, Status::ok, Status::invalid));
}

TEST_F(Modes, OverlappingLaunchesKeepTheirOrderAndAreTuned) {
  if (!limits().has_overlap) GTEST_SKIP() << "this device has no overlapping launches";
  const Function function = get(R"(KERNEL void k(int* x, int n) {
    cudaTriggerProgrammaticLaunchCompletion();
    cudaGridDependencySynchronize();
    if (INDEX < n) x[INDEX] += 1;
  })",
                                only({{"EARLY", {1, 0}}}, {.overlap = "EARLY"}));
  EXPECT_TRUE(function.signature().waits_for_predecessor);
  const Buffer<int> x = filled(5000, 0);
  for (int i = 0; i < 500; ++i) function.launch(Range{5000}, x, 5000);
  EXPECT_THAT(statuses(function.tune(Range{5000}, x, 5000)), ElementsAre(Status::ok, Status::ok));
  EXPECT_THAT(x.read(), Each(500));
}

}  // namespace
}  // namespace ktune::test
