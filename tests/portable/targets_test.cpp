// What builds for a target and what is refused, which needs no device.

#include "tests/api/fixture.hpp"
#include "tests/portable/sources.hpp"

namespace ktune::test {
namespace {

constexpr const char* hip_habits = R"(
  __global__ void k(float4* y, int2* n) {
    y[0] = -(y[1] + y[2]) * 2.0f / y[3] + make_float4(NAN, INFINITY, 0, 0);
    n[0] -= 3 * n[1] + INT_MAX;
  })";

class Targets : public testing::Test {
 protected:
  /// Whether the target's plugin and compiler are installed.
  bool has(const char* target) const {
    try {
      session.build(Kernel::from_source("__global__ void k() {}", "k"), target);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  void expect_all_to_build(const char* target) const {
    if (!has(target)) GTEST_SKIP() << "there is no compiler for " << target;
    for (const Kernel& kernel :
         {opencl(language_source, "language"), opencl(vectors_source, "vectors"),
          opencl(groups_source, "arrays"), opencl(library_source, "reals"),
          Kernel::from_source(hip_habits, "k", {.language = Language::hip}),
          in_double(Language::opencl).with(Precision::half),
          in_double(Language::cuda).with(Precision::half),
          in_double(Language::hip).with(Precision::fast)}) {
      EXPECT_NO_THROW(session.build(kernel, target)) << kernel.name();
    }
    EXPECT_THAT(
        [&] { session.build(in_double(Language::cuda).with(Precision::long_double), target); },
        ThrowsMessage<InputError>(HasSubstr("lacks long_double")));
  }

  std::string log_of(const Kernel& kernel) const {
    try {
      session.build(kernel, "host:native");
    } catch (const CompileError& error) {
      return error.log();
    }
    return "it compiled";
  }

  Session session{{.cache = "off"}};
};

TEST_F(Targets, Cuda) { expect_all_to_build("cuda:sm_90"); }
TEST_F(Targets, Hip) { expect_all_to_build("hip:gfx90a"); }

TEST_F(Targets, WhatIsOutsideTheSubsetIsRefusedByNameAndLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"void f(read_only image2d_t in) {}", "read_only (images)"},
      {"constant sampler_t s = 0;", "sampler_t (images)"},
      {"void f(pipe int p) {}", "pipe (pipes)"},
      {"void f() { int (^b)(void) = ^{ return 1; }; }", "a block"},
      {"int f(int x) { return work_group_reduce_add(x); }", "work_group_reduce_add (OpenCL C 2.0)"},
      {"int f() { return DIMENSIONS; }", "get_work_dim"},
      {"void f(float4 v) { printf(\"%v4f\", v); }", "printf of a vector"},
      {"int f() { return ({ 1; }); }", "a statement expression"},
      {"void f() { float2 v[2] = {1, 2}; }", "leaves out a vector's braces"},
      {"void f() { int v[2] = {[1] = 2}; }", "an array designator"},
      {"typedef int two __attribute__((ext_vector_type(2)));", "the attribute ext_vector_type"},
      {"struct __attribute__((packed)) S { char c; int2 v; };", "a packed structure with a vector"},
      {"int pow(int x, int n) { return x; }", "an overload of the built-in pow"},
      {"void f(int4 v, int i) { v.xy[i] = 0; }", "an index into a selection"},
      {"#pragma OPENCL FP_CONTRACT OFF", "FP_CONTRACT"},
      {"float f(float x) { return sqrtf(x) + __syncthreads(); }", "'sqrtf' is undeclared"},
      {"float f(float2 v) { return v.z; }", "no member z"},
      {"float4 f() { return (float4)(1, 2, 3); }", "is given 3 lanes"},
      {"#error no such thing", "no such thing"},
      {"#if 1 +", "not complete"},
      {"#include \"missing.h\"", "'missing.h' file not found"},
      {"int f() { return 1 +; }", "expected an expression"},
      // The C++ compiler refuses this one.
      {"void f(int x) { goto end; int y = x; end:; }", "jump"},
  };
  for (const auto& [line, cause] : cases) {
    const std::string text =
        "#define DIMENSIONS \\\n get_work_dim()\n/*\n*/ kernel void k() {}\n" + std::string(line);
    EXPECT_THAT(log_of(opencl(text, "k")), AllOf(HasSubstr("<source>:5:"), HasSubstr(cause)));
  }
}

TEST_F(Targets, TheHostTakesWhatGpusDefineUnasked) {
  EXPECT_NO_THROW(session.build(Kernel::from_source(hip_habits, "k", {.language = Language::hip}),
                                "host:native"));
}

TEST_F(Targets, CodeThatCountsOnSixtyFourBitsIsRefusedInSingle) {
  const Kernel kernel = Kernel::from_source(
      "__global__ void k(double* x, long long* bits) {\n *bits = __double_as_longlong(*x); }", "k");
  EXPECT_THAT(
      log_of(kernel.with(Precision::single)),
      AllOf(HasSubstr("<source>:2:"), HasSubstr("__double_as_longlong_needs_double_precision")));
}

TEST_F(Targets, OnlyListedPrecisionsAreBuilt) {
  const Kernel kernel =
      Kernel::from_source("__global__ void k(double* x) {}", "k",
                          {.precisions = {Precision::double_, Precision::single}});
  EXPECT_EQ(kernel.precision(), Precision::double_);
  EXPECT_EQ(kernel.with(Precision::single).variant(), (Values{{"precision", "single"}}));
  EXPECT_THAT([&] { session.build(kernel.with(Precision::half), "host:native"); },
              ThrowsMessage<InputError>(HasSubstr("half is not among its `precisions`")));
  EXPECT_THROW(kernel.with({{"precision", "quad"}}), InputError);
}

}  // namespace
}  // namespace ktune::test
