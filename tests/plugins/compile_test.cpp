// What the cuda and hip plugins must do alike.
#include <limits>
#include <numbers>
#include <sstream>

#include "tests/plugins/backend.hpp"

namespace ktune::harness {
namespace {

class Compile : public testing::WithParamInterface<Backend>, public CompilerTest {
 protected:
  Compile() : CompilerTest(GetParam()) {}
};

INSTANTIATE_TEST_SUITE_P(Cuda, Compile, testing::Values(cuda_backend));
INSTANTIATE_TEST_SUITE_P(Hip, Compile, testing::Values(hip_backend));

TEST_P(Compile, FindsTheSymbolOfEveryKindOfKernel) {
  Request kinds = request(R"(
    extern "C" __global__ void plain(float* x) { *x = 1; }
    __global__ void mangled(float* x) { *x = 2; }
    static __global__ void internal(float* x) { *x = 3; }
    namespace { __global__ void unnamed(float* x) { *x = 4; } }
    namespace ns { template <class T, int N> __global__ void fill(T* x) { *x = N; } })");
  kinds.entries = {{"ns::fill<int, 2>"}, {"plain"},   {"mangled"},
                   {"internal"},         {"unnamed"}, {"ns::fill<float, 3>"}};
  const Binary binary = plugin.compile(kinds);
  EXPECT_EQ(binary.entries.at("plain").symbol, "plain");
  EXPECT_EQ(binary.entries.at("mangled").symbol, "_Z7mangledPf");
  EXPECT_EQ(binary.entries.at("ns::fill<int, 2>").symbol, "_ZN2ns4fillIiLi2EEEvPT_");
  EXPECT_EQ(binary.entries.at("ns::fill<float, 3>").symbol, "_ZN2ns4fillIfLi3EEEvPT_");
  EXPECT_TRUE(contains(binary.entries.at("internal").symbol, "8internalPf"));
  EXPECT_TRUE(contains(binary.entries.at("unnamed").symbol, "7unnamedEPf"));
  for (const auto& [name, entry] : binary.entries) {
    EXPECT_TRUE(contains(binary.bytes, entry.symbol + '\0')) << name;
  }
  EXPECT_EQ(binary.system_files, std::vector<std::string>{});
  EXPECT_EQ(plugin.compile(kinds).bytes, binary.bytes);
}

TEST_P(Compile, ReadsEachKernelsResourcesFromTheBinary) {
  Request two = request(R"(
    __global__ void light(float* x) { *x = 1; }
    __global__ void __launch_bounds__(128) k(float* x, int n) {
      __shared__ float tile[100];
      float own[500];
      for (int i = 0; i < 500; ++i) own[i] = x[i];
      tile[threadIdx.x] = own[n];
      __syncthreads();
      *x = tile[n];
    })");
  two.entries.push_back({"light"});
  const Binary binary = plugin.compile(two);
  const ktune_resources light = binary.entries.at("light").resources;
  const ktune_resources heavy = binary.entries.at("k").resources;
  EXPECT_GT(light.registers, 0);
  EXPECT_EQ(light.shared_bytes, 0);
  EXPECT_EQ(light.local_bytes, 0);
  EXPECT_EQ(light.max_threads, 1024);
  EXPECT_GT(heavy.registers, light.registers);
  EXPECT_EQ(heavy.shared_bytes, 400);
  EXPECT_GE(heavy.local_bytes, 2000);
  EXPECT_EQ(heavy.max_threads, 128);
}

TEST_P(Compile, TakesCudaSources) {
  const Binary binary = plugin.compile(request(R"(
    #include <cuda_runtime.h>
    #include <device_launch_parameters.h>
    #include <cuda_fp16.h>
    #include <math_constants.h>
    #if defined(__CUDACC__) && __CUDA_ARCH__ >= 600
    __global__ void k(float* x, const __half* h, uint n) {
      __shared__ float sums[32];
      float sum = threadIdx.x < n ? __half2float(h[threadIdx.x]) : CUDART_INF_F;
      for (int d = warpSize / 2; d > 0; d /= 2) sum += __shfl_down_sync(~0U, sum, d);
      sum += __shfl_sync(~0U, sum, 0) + __shfl_up_sync(~0U, sum, 1, 8) + __shfl_xor_sync(~0U, n, 1);
      sums[threadIdx.x % 32] = sum;
      __syncwarp();
      const auto votes = __ballot_sync(__activemask(), sum > 0);
      static_assert(sizeof votes == 4, "");
      if (__any_sync(~0U, sum > 1) && !__all_sync(~0U, sum > 2)) atomicAdd(x, sums[__popc(votes)]);
      if (n == 0) __trap();
    }
    #endif)",
                                               KTUNE_LANGUAGE_CUDA));
  EXPECT_EQ(binary.entries.at("k").resources.shared_bytes, 128);
  EXPECT_EQ(binary.log, "");
}

TEST_P(Compile, TakesHipSources) {
  const Binary binary = plugin.compile(request(R"(
    #include <hip/hip_runtime.h>
    #include <hip/hip_fp16.h>
    #if defined(__HIPCC__) && defined(__HIP_DEVICE_COMPILE__)
    __global__ void k(float* x, const __half* h, uint32_t n) {
      HIP_DYNAMIC_SHARED(float, sums)
      float sum = __half2float(h[hipBlockIdx_x * hipBlockDim_x + hipThreadIdx_x]);
      for (int d = warpSize / 2; d > 0; d /= 2) sum += __shfl_down(sum, d);
      sums[__lane_id()] = __shfl(sum, 0) + __shfl_up(sum, 1, 8) + __shfl_xor(n, 1);
      const auto votes = __ballot(sum > 0);
      static_assert(sizeof votes == 8, "");
      if (__any(sum > 1) && !__all(sum > 2)) atomicAdd(x, sums[__popcll(votes)]);
    }
    #endif)",
                                               KTUNE_LANGUAGE_HIP));
  EXPECT_EQ(binary.entries.at("k").resources.shared_bytes, 0);
  EXPECT_EQ(binary.log, "");
}

TEST_P(Compile, HasStandardHeadersWithTheHostsValues) {
  // Macros of the user's come first, and must not disturb the headers.
  std::string source = "#define T 1\n#define N 2\n#define x 3\n#define value 4\n#define type 5\n";
  for (const std::string name : {"assert", "float", "inttypes", "limits", "math", "stddef",
                                 "stdint", "stdio", "stdlib", "string"}) {
    source += "#include <" + name + ".h>\n#include <c" + name + ">\n";
  }
  source += "#include <limits>\n#include <stdbool.h>\n";
  const auto expect = [&](const std::string& expression, auto value) {
    std::ostringstream line;
    line << "static_assert(" << expression << " == " << std::hexfloat << value << ", \"\");\n";
    source += line.str();
  };
  expect("FLT_MAX", std::numeric_limits<float>::max());
  expect("FLT_MIN", std::numeric_limits<float>::min());
  expect("FLT_EPSILON", std::numeric_limits<float>::epsilon());
  expect("DBL_MAX", std::numeric_limits<double>::max());
  expect("DBL_MIN", std::numeric_limits<double>::min());
  expect("std::numeric_limits<double>::epsilon()", std::numeric_limits<double>::epsilon());
  expect("std::numeric_limits<float>::lowest()", std::numeric_limits<float>::lowest());
  expect("std::numeric_limits<int>::min()", std::numeric_limits<int>::min());
  expect("std::numeric_limits<uint16_t>::max()", UINT16_MAX);
  expect("std::numeric_limits<uint16_t>::min()", 0);
  expect("std::numeric_limits<std::int64_t>::max()", INT64_MAX);
  expect("INT_MAX", INT32_MAX);
  expect("M_PI", std::numbers::pi);
  const Binary binary = plugin.compile(request(source + R"(
    struct Pair { std::uint8_t first; double second; };
    static_assert(offsetof(Pair, second) == 8 && sizeof(std::ptrdiff_t) == sizeof(uintptr_t), "");
    static_assert(sizeof(std::sqrt(1.0f)) == 4 && sizeof(std::fabs(1.0)) == 8, "");
    __global__ void k(float* p) {
      assert(p != NULL);
      p[0] = std::isnan(p[1]) ? NAN : std::pow(p[2], std::numeric_limits<float>::infinity());
      printf("%f\n", std::abs(p[0]) + INFINITY);
    })"));
  EXPECT_EQ(binary.log, "");
}

TEST_P(Compile, GivesTheUsersNamesAndLinesInTheLog) {
  Request wrong = request(
      "#define A 1\n#line 1 \"kernels/blur.cu\"\n#include \"ktune_header_0.h\"\n"
      "#include \"ktune_header_0.h\"\n#include \"ktune_header_1.h\"\n"
      "__global__ void k() { missing_in_source(); }\n");
  wrong.headers = {{"ktune_header_0.h",
                    "#line 1 \"include/edge.h\"\n#pragma once\nstruct Once {};\n"
                    "__device__ int f() { return missing_in_header; }\n"},
                   {"ktune_header_1.h", ""}};
  const PluginError error = error_for(wrong);
  const std::string log = error.what();
  const bool nvrtc = backend.language == KTUNE_LANGUAGE_CUDA;
  EXPECT_EQ(error.code(), KTUNE_ERROR_COMPILE);
  EXPECT_TRUE(contains(log, nvrtc ? "kernels/blur.cu(4)" : "kernels/blur.cu:4:"));
  EXPECT_TRUE(contains(log, nvrtc ? "include/edge.h(3)" : "include/edge.h:3:"));
  EXPECT_FALSE(contains(log, "Once"));
  EXPECT_FALSE(contains(log, "comgr-"));
}

TEST_P(Compile, RefusesEntriesThatAreNoKernels) {
  for (const char* source :
       {"__global__ void other() {}", "__device__ void k() {}", "__device__ int k;"}) {
    const PluginError error = error_for(request(source));
    EXPECT_EQ(error.code(), KTUNE_ERROR_COMPILE) << source << ": " << error.what();
  }
}

TEST_P(Compile, RefusesWrongOptions) {
  const bool nvrtc = backend.language == KTUNE_LANGUAGE_CUDA;
  Request wrong = request("__global__ void k() {}");
  wrong.options = {"--no-such-option"};
  const PluginError unknown = error_for(wrong);
  EXPECT_EQ(unknown.code(), KTUNE_ERROR_COMPILE);
  EXPECT_TRUE(contains(unknown.what(), "--no-such-option"));
  wrong.options = {nvrtc ? "-arch=sm_80" : "--offload-arch=gfx9999"};
  EXPECT_TRUE(contains(error_for(wrong).what(), "the architecture comes from the target"));
}

TEST_P(Compile, RefusesOptionsThatReadFiles) {
  const bool nvrtc = backend.language == KTUNE_LANGUAGE_CUDA;
  using Options = std::vector<std::string>;
  Options refused = nvrtc ? Options{"--ptxas-options=-optf=more", "-Xptxas=-v,--options-file=more",
                                    "-use-pch=old.pch", "--pch"}
                          : Options{"-Xclang=-include", "-Xarch_device", "--imacros=stdio.h",
                                    "--config=site.cfg", "--hip-device-lib=own.bc"};
  refused.insert(refused.end(), {"-cxx-isystem..", "-mllvm=@more", "-w\t-Iinclude"});
  Request one = request("__global__ void k() {}");
  for (const std::string& option : refused) {
    one.options = {option};
    const PluginError error = error_for(one);
    EXPECT_EQ(error.code(), KTUNE_ERROR_COMPILE);
    EXPECT_TRUE(contains(error.what(), option + "\" is refused"));
  }
  one.options = nvrtc ? Options{"-Xptxas", "-O1"} : Options{"-mllvm", "-unroll-threshold=10"};
  EXPECT_EQ(error_for(one).code(), 0);
}

TEST_P(Compile, SeesOtherFoldersOnlyWhenAskedTo) {
  const TemporaryFolder folder;
  folder.write("sub/outer.h", "#include \"inner.h\"\n");
  folder.write("sub/inner.h", "__global__ void k() {}\n");
  const ScopedVariable path("CPATH", folder.path());
  Request including = request("#define NAME \"sub/outer.h\"\n#include NAME\n");
  EXPECT_EQ(error_for(including).code(), KTUNE_ERROR_COMPILE);
  including.include_folders = {folder.path()};
  EXPECT_EQ(plugin.compile(including).entries.at("k").symbol, "_Z1kv");
}

TEST_P(Compile, SaysWhenThereIsNoCompiler) {
  const TemporaryFolder folder;
  const ScopedVariable chosen(backend.override_variable, folder.path() / "absent.so");
  EXPECT_EQ(plugin.describe_target(backend.target).compiler, "");
  const PluginError error = error_for(request("__global__ void k() {}"));
  EXPECT_EQ(error.code(), KTUNE_ERROR_UNAVAILABLE);
  EXPECT_TRUE(contains(error.what(), backend.override_variable));
}

TEST_P(Compile, NoticesACompilerReplacedAtTheSamePath) {
  const std::string installed = plugin.describe_target(backend.target).compiler;
  EXPECT_FALSE(contains(installed, "/"));
  const TemporaryFolder folder;
  const ScopedVariable chosen(backend.override_variable, folder.path() / "compiler.so");
  // Neither file could be loaded, so this also shows that none is.
  folder.write("compiler.so", "one build");
  const std::string first = plugin.describe_target(backend.target).compiler;
  folder.write("compiler.so", "another build");
  const std::string second = plugin.describe_target(backend.target).compiler;
  EXPECT_NE(first, "");
  EXPECT_NE(first, installed);
  EXPECT_NE(first, second);
  EXPECT_EQ(error_for(request("__global__ void k() {}")).code(), KTUNE_ERROR_UNAVAILABLE);
}

}  // namespace
}  // namespace ktune::harness
