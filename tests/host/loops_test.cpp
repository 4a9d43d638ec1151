// Kernels that are split into loops over threads, against the same kernels as they are written.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "tests/host/host.hpp"

namespace ktune::harness {
namespace {

using testing::HasSubstr;

constexpr const char* shapes =
#include "shapes.inc"
    ;

const std::vector<std::string> shape_names = {"guarded_rows",
                                              "clamps",
                                              "wrapping_indices",
                                              "steady_conditions",
                                              "grid_stride",
                                              "nobody_divides",
                                              "tree",
                                              "early_returns",
                                              "jumps",
                                              "uniform_counters",
                                              "aggregates",
                                              "register_tile",
                                              "shadows",
                                              "callees",
                                              "space::templated<int, 3>",
                                              "lockstep",
                                              "votes",
                                              "locked",
                                              "hidden_addresses",
                                              "converted_addresses",
                                              "function_pointers<rank_by_itself>",
                                              "nobody_calls",
                                              "tickets",
                                              "scan_in_place",
                                              "effects_by_type",
                                              "modern",
                                              "grouped",
                                              "called_lambda",
                                              "global_index",
                                              "bound_index",
                                              "whole_divergent_barrier",
                                              "whole_divergent_break",
                                              "whole_crossed_shuffles",
                                              "skipped_wait",
                                              "lambda",
                                              "overloaded_callee"};

Binary compile_with(const std::string& source, const std::vector<std::string>& names,
                    std::vector<std::string> options = {}) {
  Request made = request(KTUNE_LANGUAGE_CUDA, source, names);
  made.options = std::move(options);
  return host().compile(made);
}

std::vector<int> result_of(const Function& kernel, Shape shape) {
  const std::uint32_t threads = shape.block[0] * shape.block[1] * shape.block[2];
  const auto all = static_cast<int>(threads * shape.grid[0] * shape.grid[1] * shape.grid[2]);
  std::vector<int> values(8192);
  std::minstd_rand engine(threads);
  for (int& value : values) value = static_cast<int>(engine() % 1000);
  const Buffer<int> in(context(), values), out(context(), 4 * all);
  shape.shared_bytes = threads * sizeof(int);
  kernel.launch(shape, {in, out, all - all / 9});
  return out.read();
}

TEST(Loops, GiveWhatTheKernelsGiveAsTheyAreWritten) {
  const Binary split = compile_with(shapes, shape_names);
  const Binary whole = compile_with(shapes, shape_names, {"-fno-thread-loops", "-O1"});
  EXPECT_THAT(whole.log, HasSubstr("tree runs on fibers, because -fno-thread-loops is given"));
  EXPECT_THAT(whole.log, testing::Not(HasSubstr("as loops")));

  const Module split_module(context(), split), whole_module(context(), whole);
  for (const std::string& name : shape_names) {
    const bool is_whole = name.starts_with("whole_");
    EXPECT_THAT(split.log, HasSubstr(name + (is_whole ? " runs on fibers" : " runs as loops")));
    for (const Shape& shape : {linear(3, 1), linear(70, 45), linear(20, 256), linear(2, 1024),
                               Shape{2, {3, 9, 1}, {16, 16, 1}}, Shape{3, {2, 3, 2}, {5, 3, 4}}}) {
      const std::vector<int> expected = result_of(whole_module.function(name), shape);
      EXPECT_EQ(result_of(split_module.function(name), shape), expected)
          << name << " with blocks " << shape.block[0] << " wide";
      EXPECT_TRUE(shape.block[0] == 1 || expected != std::vector<int>(expected.size())) << name;
    }
  }
}

TEST(Loops, AreVectorisedDespiteGuardsClampsAndBarriers) {
  const std::string start = R"(
    __global__ void k(const float* in, float* out, int n) {
      const unsigned t = threadIdx.x;
      const int i = blockIdx.x * blockDim.x + t;)";
  for (const char* rest :
       {"if (i >= n) return; out[i] = in[max(i - 1, 0)] + in[i + 1 < n ? i + 1 : i]; }",
        "if (i < n and i > 0) out[i] = fmaxf(in[i], fmin(out[i], 2.0f)) + max(in[i], 1.0f); }",
        "extern __shared__ float s[]; __syncthreads(); if (t < n) s[t] += s[t + n]; }"}) {
    std::string log;
    const PluginError error =
        error_of([&] { log = compile_with(start + rest, {"k"}, {"-fopt-info-vec"}).log; });
    if (fails(error, KTUNE_ERROR_COMPILE, "-fopt-info-vec")) GTEST_SKIP() << "only GCC reports it";
    EXPECT_THAT(log, testing::ContainsRegex("<loops>[0-9:]* optimized: loop vectorized")) << rest;
  }
}

TEST(Loops, TheLogSaysWhatIsInTheWay) {
  const Binary binary = compile_with(R"(
    __global__ void uneven(int n) { for (int i = threadIdx.x; i < n; i += 7) __syncthreads(); }
    __global__ void talks() { printf("x"); })",
                                     {"uneven", "talks"});
  EXPECT_THAT(binary.log, HasSubstr("uneven runs on fibers, because a barrier depends on `i < n`"));
  EXPECT_THAT(binary.log, HasSubstr("talks runs thread by thread, because it prints"));
}

TEST(Loops, LeaveAVariableWithADestructorToFibers) {
  const Binary binary = compile_with(R"(
    struct Mark { int* at; __device__ ~Mark() { *at += 1; } };
    __global__ void marks(const int*, int* out, int) {
      const Mark mark{out + threadIdx.x};
      __syncthreads();
      out[threadIdx.x] = 5;
    })",
                                     {"marks"});
  EXPECT_THAT(binary.log, HasSubstr("marks runs on fibers, because mark has a destructor"));
  const Module module(context(), binary);
  EXPECT_EQ(result_of(module.function("marks"), linear(1, 2)),
            (std::vector{6, 6, 0, 0, 0, 0, 0, 0}));
}

/// The pattern for each level from 1 on, with its number as {0} and the one before as {1}.
std::string levels(const char* pattern, int count) {
  std::string text;
  for (int level = 1; level <= count; ++level)
    text += fmt::format(fmt::runtime(pattern), level, level - 1);
  return text;
}

std::string log_of(const std::string& functions, const std::string& body) {
  return compile_with(functions + "__global__ void k(int* p, int n) {" + body + "}", {"k"}, {"-O0"})
      .log;
}

TEST(Loops, AreNotMadeBeyondALimit) {
  EXPECT_THAT(
      log_of("", "int v0 = threadIdx.x;" + levels("int v{0} = v{1} * 3;", 600) + "p[v600] = 1;"),
      HasSubstr("it is nested more than 500 deep"));
}

TEST(Loops, FollowAVariableOnceHoweverOftenItIsNamed) {
  EXPECT_THAT(
      log_of("",
             "int v0 = threadIdx.x; bool b0 = v0 < n;" +
                 levels("int v{0} = v{1} < n ? v{1} + 1 : v{1}; bool b{0} = b{1} && b{1};", 40) +
                 "if (b40) p[v40] = 1; for (int i = v0; i < n; i += v40) p[i] = 1;"),
      HasSubstr("k runs as loops"));
}

TEST(Loops, LeaveMessagesWithTheirOwnLinesAndBlocks) {
  const Binary binary = compile_with(R"(#line 1 "own.cu"
    __global__ void checks(int zero) {
      int idle;
      assert(zero != 0 || blockIdx.x != 5 || threadIdx.x != 2);
    }
    __device__ void later() { int spare; })",
                                     {"checks"}, {"-Wunused-variable"});
  EXPECT_THAT(binary.log, HasSubstr("checks runs as loops"));
  EXPECT_THAT(binary.log, HasSubstr("own.cu:2:"));
  EXPECT_THAT(binary.log, HasSubstr("own.cu:5:"));
  EXPECT_THAT(binary.log, testing::Not(HasSubstr("<loops>")));
  const Module module(context(), binary);
  const PluginError error = error_of([&] { module.function("checks").launch(linear(64, 8), {0}); });
  EXPECT_TRUE(fails(error, KTUNE_ERROR_FAULT, "block (5, 0, 0): own.cu:3: assertion"));
  EXPECT_TRUE(fails(error, KTUNE_ERROR_FAULT, "thread (2, 0, 0)"));
}

}  // namespace
}  // namespace ktune::harness
