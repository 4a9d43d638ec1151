// CUDA and HIP kernels on the host.
#include <cfenv>
#include <numeric>
#include <thread>

#include "tests/host/host.hpp"

namespace ktune::harness {
namespace {

constexpr const char* kernels =
#include "kernels.inc"
    ;

const std::string reverse = "space::reverse<double, 2 * N>";

const Binary& binary() {
  static const Binary compiled = host().compile(
      request(KTUNE_LANGUAGE_CUDA, std::string("#line 1 \"kernels.cuh\"\n") + kernels,
              {"count", "early", "pass_on", reverse, "variables", "lockstep", "warps", "atomics",
               "maths", "faults"}));
  return compiled;
}

class Gpu : public testing::Test {
 protected:
  Function kernel(const std::string& name) const { return module.function(name); }

  /// Whether each thread of a grid of the largest blocks runs once.
  bool counts_each_thread() const {
    const Buffer<int> out(context(), 30 * 1024);
    kernel("count").launch({3, {5, 3, 2}, {32, 8, 4}}, {out});
    return out.read() == std::vector(30 * 1024, 1);
  }

  const Module module{context(), binary()};
};

TEST_F(Gpu, CompilesWithoutWarnings) {
  EXPECT_EQ(binary().log.find("warning"), std::string::npos) << binary().log;
}

TEST_F(Gpu, WorksOnBothSidesOfFork) {
  EXPECT_TRUE(counts_each_thread());
  EXPECT_TRUE(holds_in_child([&] { return counts_each_thread(); }));
  EXPECT_TRUE(counts_each_thread());
}

TEST_F(Gpu, LaunchesFromSeveralThreadsTakeTurns) {
  const Buffer<int> out(context(), 64);
  const Function count = kernel("count");
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 500; ++i) count.launch(linear(8, 8), {out});
    });
  }
  threads.clear();
  EXPECT_EQ(out.read(), std::vector(64, 2000));
}

TEST_F(Gpu, BarriersLeaveOutThreadsThatReturned) {
  const Buffer<int> out(context(), 50);
  kernel("early").launch(linear(1, 50), {out});
  std::vector<int> expected(50);
  for (int t = 3; t < 40; ++t) expected[t] = t % 5 == 0 ? 0 : 38'15'10;
  EXPECT_EQ(out.read(), expected);
}

TEST_F(Gpu, NothingIsCachedAcrossABarrier) {
  const Buffer<int> scratch(context(), 1), out(context(), 64);
  kernel("pass_on").launch(linear(1, 64), {scratch, out});
  std::vector<int> expected(64);
  for (int t = 0; t < 64; ++t) expected[t] = 1000 + (t + 2) % 64;
  EXPECT_EQ(out.read(), expected);
}

TEST_F(Gpu, ExternSharedArraysAreAllTheSameMemory) {
  const Buffer<double> data(context(), {1.0, 2.0, 3.0});
  kernel(reverse).launch({.block = {3, 1, 1}, .shared_bytes = 24}, {data});
  EXPECT_EQ(data.read(), (std::vector{3.0, 2.0, 1.0}));
}

TEST_F(Gpu, ResourcesAreEachKernelsOwn) {
  const auto expect = [&](const std::string& name, int shared_bytes, int max_threads) {
    for (const auto& found : {binary().entries.at(name).resources, kernel(name).resources()}) {
      EXPECT_EQ(found.shared_bytes, shared_bytes) << name;
      EXPECT_EQ(found.max_threads, max_threads) << name;
    }
  };
  expect("count", 0, 1024);
  expect("pass_on", 512, 64);
  expect(reverse, 0, 128);
  const auto too_large = [&] { kernel(reverse).launch(linear(1, 129), {nullptr}); };
  EXPECT_TRUE(fails(error_of(too_large), KTUNE_ERROR_LAUNCH, "129"));
}

TEST_F(Gpu, VariablesAreFoundUnlessConst) {
  const float offset[2] = {0, 100};
  context().write(module.variable("offset").memory, 0, offset, sizeof offset);
  const Buffer<float> out(context(), 1);
  kernel("variables").launch({}, {out});
  EXPECT_EQ(out.read()[0], 110);
  EXPECT_EQ(*static_cast<int*>(module.variable("space::hits").memory), 6);
  EXPECT_EQ(module.variable("space::table").size, 8U);
  EXPECT_TRUE(fails(error_of([&] { module.variable("fixed"); }), KTUNE_ERROR_UNSUPPORTED, "const"));
}

TEST_F(Gpu, VolatileStoresKeepAWarpInStep) {
  const Buffer<int> out(context(), 32);
  kernel("lockstep").launch(linear(1, 64), {out});
  std::vector<int> expected(32);
  std::iota(expected.begin(), expected.end(), 1);
  expected[0] = 63 * 64 / 2;
  EXPECT_EQ(out.read(), expected);
}

TEST_F(Gpu, ShufflesAndVotesWorkInWholeAndPartialWarps) {
  const Buffer<unsigned> out(context(), 8 * 40);
  kernel("warps").launch(linear(1, 40), {out});
  std::vector<unsigned> expected;
  for (unsigned t = 0; t < 40; ++t) {
    const unsigned lanes = t < 32 ? ~0U : 0xff;
    expected.insert(expected.end(), {t / 8 * 8 + 3, t % 32 < 2 ? t : t - 2, t % 4 == 3 ? t : t + 1,
                                     lanes & 0xaaaaaaaa, t % 2 != 0 ? t ^ 2 : lanes >> 31,
                                     t % 32 < 4 ? 15U : 0U, lanes, 0});
  }
  EXPECT_EQ(out.read(), expected);
}

TEST_F(Gpu, AtomicsLoseNothingBetweenCores) {
  const Buffer<int> whole(context(), 2);
  const Buffer<unsigned> wrapped(context(), 1);
  const Buffer<double> sum(context(), 1);
  const Buffer<std::uint64_t> wide(context(), 1);
  kernel("atomics").launch(linear(1024, 256), {whole, wrapped, sum, wide});
  constexpr int count = 1024 * 256;
  EXPECT_EQ(whole.read(), (std::vector{count, 1 - count}));
  EXPECT_EQ(wrapped.read()[0], count % 100U);
  EXPECT_EQ(sum.read()[0], count * 0.5);
  EXPECT_EQ(wide.read()[0], count * 3U);
}

TEST_F(Gpu, MathsAndIntrinsicsGiveCudasResults) {
  const Buffer<int> line(context(), 1);
  kernel("maths").launch({}, {line, 1.0F});
  EXPECT_EQ(line.read()[0], 0) << "is the line of kernels.cuh that failed";
}

TEST_F(Gpu, AFaultEndsOnlyItsLaunch) {
  const auto fault = [&](int kind) {
    return error_of([&] { kernel("faults").launch(linear(8, 32), {kind}); });
  };
  EXPECT_TRUE(fails(fault(1), KTUNE_ERROR_FAULT, "failed in thread (9, 0, 0)"));
  EXPECT_TRUE(fails(fault(2), KTUNE_ERROR_FAULT, "exception"));
  EXPECT_TRUE(fails(fault(3), KTUNE_ERROR_FAULT, "block (5, 0, 0): deadlock"));
  EXPECT_EQ(fault(4).code(), 0) << "a divergent barrier ends";
  EXPECT_TRUE(counts_each_thread());
}

TEST(Fibers, RoundAsTheLaunchingThreadDoes) {
  Request asked = request(KTUNE_LANGUAGE_CUDA, R"(
    extern "C" __global__ void third(float* x) {
      __syncthreads();
      x[threadIdx.x] /= 3;
    })",
                          {"third"});
  asked.options = {"-fno-thread-loops"};
  const Module module(context(), host().compile(asked));
  const auto thirds = [&](int rounding) {
    const Buffer<float> x(context(), {1.0F, 1.0F});
    std::fesetround(rounding);
    module.function("third").launch({.block = {2, 1, 1}}, {x});
    std::fesetround(FE_TONEAREST);
    return x.read();
  };
  EXPECT_EQ(thirds(FE_TONEAREST), std::vector(2, 0x1.555556p-2F));
  EXPECT_EQ(thirds(FE_DOWNWARD), std::vector(2, 0x1.555554p-2F));
}

TEST(Hip, HasItsOwnNamesAndCoexistsWithTheStandardLibrary) {
  const Binary compiled = host().compile(request(KTUNE_LANGUAGE_HIP, R"(
    #include <hip/hip_runtime.h>
    #include <assert.h>
    #include <math.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <algorithm>
    using namespace std;
    extern "C" __global__ void roots(float2* out) {
      HIP_DYNAMIC_SHARED(float, values)
      const uint32_t t = hipThreadIdx_x;
      assert(t < 2 && !isnan(out[t].x));
      values[t] = sqrt(abs(out[t].x)) + std::pow(2.0f, 0) + min(t, 0u) + __logf(1);
      __syncthreads();
      out[t] = 2 * make_float2(values[1 - t], __shfl_xor(values[t], 1)) + make_float2(0, 1);
    })",
                                                 {"roots"}));
  EXPECT_EQ(compiled.log, "note: roots runs as loops over threads\n");
  const Module module(context(), compiled);
  const Buffer<float> out(context(), {4.0F, 0.0F, -9.0F, 0.0F});
  module.function("roots").launch({.block = {2, 1, 1}, .shared_bytes = 8}, {out});
  EXPECT_EQ(out.read(), (std::vector<float>{8, 9, 6, 7}));
}

TEST(Cuda, WhatIsUnsupportedDoesNotCompile) {
  const auto error = [](const std::string& source) {
    return error_of([&] { host().compile(request(KTUNE_LANGUAGE_CUDA, source, {"k"})); });
  };
  EXPECT_TRUE(fails(error("#include <mma.h>"), KTUNE_ERROR_COMPILE, "not support"));
  EXPECT_TRUE(fails(error("__device__ void missing(); __global__ void k() { missing(); }"),
                    KTUNE_ERROR_COMPILE, "missing"));
  EXPECT_TRUE(fails(error("__global__ void k(int i) { volatile char a[1 << 20]; a[i] = 1; }"),
                    KTUNE_ERROR_COMPILE, "local memory"));
}

}  // namespace
}  // namespace ktune::harness
