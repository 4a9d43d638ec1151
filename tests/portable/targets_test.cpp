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
          opencl(extensions_source, "extensions"), opencl(groups_source, "arrays"),
          opencl(library_source, "reals"),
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
      {"kernel void k(read_only image2d_t in) {}", "an image is outside the subset"},
      {"kernel void k(sampler_t s) {}", "a sampler"},
      {"kernel void k(pipe int p) {}", "a pipe"},
      {"kernel void k() { int (^b)(void) = ^{ return 1; }; }", "a block"},
      {"kernel void k(int x) { x = work_group_reduce_add(x); }",
       "work_group_reduce_add is outside"},
      {"int f() { return DIMENSIONS; } kernel void k() { f(); }", "get_work_dim"},
      {"struct __attribute__((packed)) S { char c; int2 v; }; kernel void k(struct S s) {}",
       "a packed structure with a vector"},
      {"kernel void k(int4 v, int i) { v.xy[i] = 0; }", "by index into a selection"},
      {"kernel void k(int i) { i = ({ if (i) return; 1; }); }", "a jump that may leave it"},
      {"kernel void k() { __asm__(\"nop\"); }", "assembly"},
      {"void f(int x); kernel void k() { f(1); }", "f is declared and not defined"},
      {"kernel void k(float x) { x = sqrtf(x); }", "undeclared identifier 'sqrtf'"},
      {"kernel void k(float2 v) { v.z = 0; }", "exceeds type"},
      {"#error no such thing", "no such thing"},
      {"#include \"missing.h\"", "'missing.h' file not found"},
  };
  for (const auto& [line, cause] : cases) {
    const std::string text = "#define DIMENSIONS \\\n get_work_dim()\n/*\n*/\n" + std::string(line);
    EXPECT_THAT(log_of(opencl(text, "k")), AllOf(HasSubstr("<source>:5:"), HasSubstr(cause)));
  }
}

TEST_F(Targets, AKernelThatIsRefusedLeavesTheOthers) {
  const std::string text = R"(constant sampler_t nearest = CLK_FILTER_NEAREST;
    kernel void sample(read_only image2d_t in, global float4* out) {
      *out = read_imagef(in, nearest, (int2)(0));
    }
    kernel void new(global float4* out) { *out = 0; })";
  EXPECT_EQ(log_of(opencl(text, "new")), "it compiled");
  EXPECT_THAT(log_of(opencl(text, "sample")), HasSubstr("<source>:2: error: an image"));
}

TEST_F(Targets, AKernelDoesNotHideTheBuiltInOfItsName) {
  EXPECT_EQ(log_of(opencl("kernel void dot(global float4* v) { v->x = dot(*v, *v); }", "dot")),
            "it compiled");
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
      AllOf(HasSubstr("<source>:2:"), HasSubstr("__double_as_longlong counts on the 64 bits")));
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
