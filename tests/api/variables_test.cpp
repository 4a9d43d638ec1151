// A source has one set of variables, however many binaries it has.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "tests/allocations.hpp"
#include "tests/api/fixture.hpp"

namespace ktune::test {
namespace {

using testing::ElementsAre;

class Variables : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (!IsSkipped() && is_opencl()) GTEST_SKIP() << "OpenCL cannot reach a module's variables";
  }

  Function load(const std::string& text, const char* entry, KernelOptions options = {}) const {
    options.language = Language::cuda;
    return session.get(Kernel::from_source(text, entry, std::move(options)), device());
  }
  /// A source that names block_size_x has a binary for each block.
  static Launch block(int threads) { return {Grid{1}, Block{threads}}; }
  static auto refuses(const char* name, const char* cause) {
    return ThrowsMessage<InputError>(AllOf(HasSubstr(name), HasSubstr(cause)));
  }
};

constexpr const char* counter = R"(__device__ int total;
  __global__ void add() { if (threadIdx.x == 0) atomicAdd(&total, block_size_x); }
  template <class T> __global__ void show(T* out) { *out = total; })";

TEST_F(Variables, AreSharedByConfigurationsInstancesAndPlans) {
  const Function adder = load(counter, "add");
  const Plan plan = adder.plan(block(100));
  for (const int threads : {1, 10, 1}) adder.launch(block(threads));
  plan.launch();
  plan.time();
  const Buffer<float> shown = filled(1, 0.0F);
  load(counter, "show<float>").launch(block(1), shown);
  EXPECT_THAT(shown.read(), Each(212));
  set_variable(adder, "total", 5000);
  for (const int threads : {10, 3}) adder.launch(block(threads));
  EXPECT_EQ(variable<int>(load(counter, "show<int>"), "total"), 5013);
}

TEST_F(Variables, AreFoundHoweverTheyAreDeclared) {
  if (device().info().backend == "hip" && device().info().vendor != "NVIDIA")
    GTEST_SKIP() << "AMD's runtime finds no static variable";
  const Function function = load(R"(
    static __device__ int a;
    namespace { __device__ int b; }
    namespace outer { __device__ int c; inline namespace inner { static __device__ int d; } }
    __device__ __managed__ int e;
    __device__ int (f)[2];
    __global__ void k(int* out) {
      if (threadIdx.x != 0) return;
      int* all[] = {&a, &b, &outer::c, &outer::d, &e, &f[1]};
      for (int i = 0; i < 6; ++i) out[i] = *all[i] += block_size_x;
    })",
                                 "k");
  const Buffer<int> out = filled(6, 0);
  for (const int threads : {1, 10, 100}) function.launch(block(threads), out);
  EXPECT_THAT(out.read(), Each(111));
  EXPECT_EQ(variable<int>(function, "outer::c"), 111);
}

TEST_F(Variables, OfFunctionsAndTemplatesAreSharedToo) {
  if (device().info().backend == "hip" && device().info().vendor != "NVIDIA")
    GTEST_SKIP() << "AMD's runtime finds no static variable";
  const Function function = load(R"(
    template <class T> __device__ T each;
    template <int N> __device__ int bump(int by) { static int sum; return sum += N * by; }
    __global__ void k(int* out) {
      if (threadIdx.x != 0) return;
      out[0] = each<int> += block_size_x, out[1] = each<long> += 2 * block_size_x;
      out[2] = bump<3>(block_size_x), out[3] = bump<4>(block_size_x);
    })",
                                 "k");
  const Buffer<int> out = filled(4, 0);
  for (const int threads : {1, 10, 100}) function.launch(block(threads), out);
  EXPECT_THAT(out.read(), ElementsAre(111, 222, 333, 444));
}

TEST_F(Variables, OfDifferentSizesShareTheirFirstBytes) {
  const Function function = load(R"(__device__ int cells[block_size_x];
    __global__ void k(int* out) { out[threadIdx.x] = cells[threadIdx.x] += 1; })",
                                 "k");
  const Buffer<int> out = filled(5, 0);
  for (const int threads : {4, 2, 1, 5}) function.launch(block(threads), out);
  EXPECT_THAT(out.read(), ElementsAre(4, 3, 2, 2, 1));
  set_variable(function, "cells", std::array{10, 20, 30});
  for (const int threads : {2, 3}) function.launch(block(threads), out);
  EXPECT_THAT((variable<std::array<int, 5>>(function, "cells")), ElementsAre(12, 22, 31, 2, 1));
  EXPECT_THAT([&] { set_variable(function, "cells", std::array<int, 2000>{}); },
              refuses("cells", "not 8000"));
}

TEST_F(Variables, NeedNotBeInEveryConfiguration) {
  const Function function = load(R"(
    #if block_size_x == 2
    __constant__ int bias;
    #else
    constexpr int bias = 0;
    #endif
    __global__ void k(int* out) { *out = bias; })",
                                 "k");
  const Buffer<int> out = filled(1, -1);
  function.launch(block(2), out);
  set_variable(function, "bias", 7);
  function.launch(block(3), out);
  EXPECT_THAT(out.read(), Each(0));
  EXPECT_EQ(variable<int>(function, "bias"), 7);
}

TEST_F(Variables, AreKeptApartOnlyByMacrosThatNoKernelTunes) {
  const auto total_after = [&](KernelOptions options) {
    const Function adder = load(counter, "add", std::move(options));
    adder.launch(block(1));
    return variable<int>(adder, "total");
  };
  EXPECT_EQ(total_after({.defines = {{"A", 1}}}), 1);
  EXPECT_EQ(total_after({.defines = {{"A", 2}}}), 1);
  EXPECT_EQ(total_after({.options = {{device().info().backend, {"-DA=1"}}}}), 2);
  EXPECT_EQ(total_after({.defines = {{"A", 2}}, .options = {{device().info().backend, {"-w"}}}}),
            2);
  EXPECT_EQ(total_after({.tune = {{"A", {3, 1}}}, .where = {"A > 0"}}), 3);
  EXPECT_EQ(total_after({.defines = {{"A", 2}}}), 3);
}

TEST_F(Variables, OutlastTheUnloadingOfTheirFunction) {
  load(counter, "add").launch(block(3));
  for (int i = 0; i < 1100; ++i) load("__global__ void k() {}", "k", {.where = {i + 1}});
  EXPECT_EQ(variable<int>(load(counter, "add"), "total"), 3);
}

TEST_F(Variables, LoseNoUpdateBetweenThreadsAndStreams) {
  const Function adder = load(counter, "add");
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (const int size : {1, 2, 1, 3}) {
    threads.emplace_back([&, size] {
      const Stream stream(device());
      for (int i = 0; i < 200; ++i) adder.launch(Launch(Grid{50}, Block{size}).on(stream));
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(variable<int>(adder, "total"), 200 * 50 * 7);
}

TEST_F(Variables, WorkInAChildThatWasForkedDuringALaunch) {
  if (device().id() != "host") GTEST_SKIP() << "only the host back end survives a fork";
  const Function function = load(R"(__device__ int total;
    __global__ void k(int* state) {
      total += 1;
      atomicCAS(state, 0, 1);
      while (atomicAdd(state, 0) == 1) {}
    })",
                                 "k");
  std::atomic<int> state{0};
  const auto launch = [&] { function.launch(block(1), reinterpret_cast<int*>(&state)); };
  std::thread running(launch);
  while (state == 0) std::this_thread::yield();
  const pid_t child = fork();
  state = 2;
  if (child == 0) {
    alarm(20);
    launch();
    _exit(0);
  }
  running.join();
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Variables, CostARepeatedLaunchNoAllocation) {
  const Function adder = load(counter, "add");
  for (const int threads : {1, 2, 2}) adder.launch(block(threads));
  const std::size_t before = allocations();
  for (int i = 0; i < 100; ++i) adder.launch(block(2));
  EXPECT_EQ(allocations(), before);
}

TEST_F(Variables, MayPointAtABufferButNotAtAVariable) {
  const char* text = R"(__device__ int own; __device__ int* target;
    __global__ void aim(int* at) { target = at != nullptr ? at : &own; }
    template <int N> __global__ void hit() { *target = N; })";
  const Buffer<int> out = filled(1, 0);
  load(text, "aim").launch(block(1), out);
  load(text, "hit<4>").launch(block(1));
  EXPECT_THAT(out.read(), Each(4));
  load(text, "aim").launch(block(1), nullptr);
  EXPECT_THAT([&] { load(text, "hit<4>").launch(block(1)); },
              refuses("target", "the address of own"));
}

TEST_F(Variables, AreSharedThroughAPointerThatNoKernelChanges) {
  const Function function = load(R"(__device__ int cell; __device__ int* const at = &cell;
    __global__ void k() { if (threadIdx.x == 0) *at += block_size_x; })",
                                 "k");
  for (const int threads : {1, 10}) function.launch(block(threads));
  EXPECT_EQ(variable<int>(function, "cell"), 11);
}

TEST_F(Variables, AreSharedThroughAPointerThatAnotherKernelAimed) {
  const char* text = R"(__device__ int cell; __device__ int* at;
    __global__ void aim() { at = &cell; }
    __global__ void bump() { *at += 1; }
    template <class T> __global__ void show(T* out) { *out = cell; })";
  const Function bump = load(text, "bump");
  load(text, "aim").launch(block(1));
  const Buffer<int> out = filled(1, 0);
  for (int bumps = 1; bumps < 3; ++bumps) {
    bump.launch(block(1));
    load(text, "show<int>").launch(block(1), out);
    EXPECT_THAT(out.read(), Each(bumps));
  }
}

TEST_F(Variables, ThatNoKernelWritesKeepEachConfigurationsOwnValue) {
  const Function function =
      load("__device__ int own = block_size_x; __global__ void k(int* out) { *out = own; }", "k");
  const Buffer<int> out = filled(1, 0);
  for (const int threads : {1, 2, 1}) {
    function.launch(block(threads), out);
    EXPECT_THAT(out.read(), Each(threads));
  }
}

TEST_F(Variables, AreRefusedWhereTheirBytesWouldMeanSomethingElse) {
  const char* text = R"(
    #if block_size_x == 1
    __device__ int mixed;
    #else
    __device__ float mixed;
    #endif
    __device__ int one() { return 1; }
    __device__ int (*chosen)();
    __global__ void count() { mixed += 1; }
    __global__ void choose(int* out) { if (chosen) *out = chosen(); chosen = one; })";
  const Function count = load(text, "count");
  count.launch(block(1));
  EXPECT_THAT([&] { count.launch(block(2)); }, refuses("mixed", "laid out as int"));
  const Function choose = load(text, "choose");
  const Buffer<int> out = filled(1, 0);
  choose.launch(block(1), out);
  EXPECT_THAT([&] { choose.launch(block(2), out); }, refuses("chosen", "function's address"));
}

}  // namespace
}  // namespace ktune::test
