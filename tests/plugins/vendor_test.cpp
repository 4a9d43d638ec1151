// What is particular to NVRTC or to hiprtc.
#include <dlfcn.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "plugins/cuda/target.hpp"
#include "tests/plugins/backend.hpp"

namespace ktune::harness {
namespace {

constexpr const char* trivial = "__global__ void k(float* x) { *x = 1; }";

bool lists(const Binary& binary, const std::string& ending) {
  return std::ranges::any_of(binary.system_files,
                             [&](const std::string& file) { return file.ends_with(ending); });
}

class Cuda : public CompilerTest {
 protected:
  Cuda() : CompilerTest(cuda_backend) {}
};

TEST_F(Cuda, MakesACubinForEachArchitecture) {
  for (const auto& [target, number] : {std::pair{"sm_75", 75U}, {"sm_86", 86U}, {"sm_90", 90U}}) {
    Request one = request(
        "__global__ void k(int* x) { __shared__ int s[8]; x[0] = atomicAdd(s + x[1], 1); }");
    one.target = target;
    const Binary binary = plugin.compile(one);
    const Elf64_Ehdr header = elf_header(binary);
    EXPECT_EQ(header.e_machine, EM_CUDA);
    // Version 8 of the format moved the number up a byte.
    EXPECT_EQ((header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0)) & 0xff, number);
    EXPECT_EQ(binary.entries.at("k").resources.shared_bytes, 32) << target;
  }
}

TEST_F(Cuda, MakesPtxForAVirtualArchitecture) {
  Request one = request(trivial);
  one.target = "compute_80";
  const Binary binary = plugin.compile(one);
  EXPECT_TRUE(contains(binary.bytes, ".target sm_80"));
  EXPECT_TRUE(contains(binary.bytes, ".entry " + binary.entries.at("k").symbol));
  EXPECT_EQ(binary.entries.at("k").resources.registers, -1);
  EXPECT_TRUE(contains(plugin.describe_target("compute_80").predefines, "__CUDA_ARCH__ 800\n"));
}

TEST_F(Cuda, RefusesUnknownTargets) {
  for (const char* name :
       {"", "sm_", "sm90", "sm_090", "sm_-90", "sm_90x", "sm_80a", "sm_90f", "gfx90a"}) {
    EXPECT_EQ(error_of([&] { plugin.describe_target(name); }).code(), KTUNE_ERROR_UNKNOWN_TARGET)
        << name;
  }
  Request one = request(trivial);
  one.target = "sm_99";
  const PluginError error = error_for(one);
  EXPECT_EQ(error.code(), KTUNE_ERROR_UNKNOWN_TARGET);
  EXPECT_TRUE(contains(error.what(), "sm_80, sm_86"));
}

TEST_F(Cuda, KeepsItsFolderOutOfLineInformation) {
  Request one = request(std::string("#line 1 \"kernels/one.cu\"\n") + trivial);
  one.options = {"-lineinfo"};
  const Binary binary = plugin.compile(one);
  EXPECT_TRUE(contains(binary.bytes, "one.cu"));
  EXPECT_TRUE(plugin.compile(one).bytes == binary.bytes);
}

TEST_F(Cuda, ReportsEveryToolkitHeaderThatNvrtcRead) {
  const TemporaryFolder folder;
  Request reduction = request(
      R"(
    #include <cstdint>
    #include <cfloat>
    #include <cooperative_groups.h>
    #include <cub/block/block_reduce.cuh>
    #include <cuda_fp16.h>
    __global__ void k(const __half* x, float* sum) {
      using Reduce = cub::BlockReduce<float, 128>;
      __shared__ Reduce::TempStorage storage;
      const uint64_t rank = cooperative_groups::this_thread_block().thread_rank();
      sum[rank] = Reduce(storage).Sum(__half2float(x[rank]));
    })",
      KTUNE_LANGUAGE_HIP);  // Whose prelude includes CUDA's, so that neither may upset them.
  reduction.options = {"--fdevice-time-trace=" + (folder.path() / "trace").string()};
  Binary binary;
  const PluginError error = error_of([&] { binary = plugin.compile(reduction); });
  if (contains(error.what(), "--fdevice-time-trace")) GTEST_SKIP() << "NVRTC is older than 12.8";
  ASSERT_EQ(error.code(), 0) << error.what();
  EXPECT_EQ(binary.log, "");
  EXPECT_GT(binary.entries.at("k").resources.shared_bytes, 0);
  EXPECT_TRUE(lists(binary, "/cuda_fp16.hpp"));

  std::ifstream file(folder.path() / "trace.json");
  const std::string trace(std::istreambuf_iterator<char>(file), {});
  const std::string key = R"("detail":"/)";
  int read = 0;
  for (std::size_t at = trace.find(key); at != std::string::npos; at = trace.find(key, at)) {
    at += key.size() - 1;
    const std::filesystem::path path = trace.substr(at, trace.find('"', at) - at);
    if (!is_directory(path.parent_path())) continue;  // One of the headers in memory.
    EXPECT_TRUE(lists(binary, canonical(path.parent_path()) / path.filename())) << path;
    ++read;
  }
  EXPECT_GT(read, 100);
}

TEST(CudaDevices, ShareCubinsWithinAFamilyButNotOnTegra) {
  const auto first_targets = [](int major, int minor) {
    std::string names;
    for (const std::string& name : plugin::cuda::targets_of(major, minor)) {
      names += name + ' ';
      if (name.starts_with("compute_")) break;
    }
    return names;
  };
  EXPECT_EQ(first_targets(8, 9), "sm_89 sm_86 sm_80 compute_89 ");
  EXPECT_EQ(first_targets(9, 0), "sm_90 sm_90a compute_90 ");
  EXPECT_EQ(first_targets(10, 3), "sm_103 sm_103a sm_103f sm_100 sm_100f compute_103 ");
  EXPECT_EQ(first_targets(8, 7), "sm_87 compute_87 ");
  EXPECT_EQ(first_targets(10, 1), "sm_101 sm_101a sm_101f compute_101 ");
}

class Hip : public CompilerTest {
 protected:
  Hip() : CompilerTest(hip_backend) {}
};

TEST_F(Hip, MakesACodeObjectForEachArchitecture) {
  // The low byte is the processor, and the next two bits are xnack: 1 for either mode, 2 for off.
  for (const auto& [target, flags] :
       {std::pair{"gfx90a", 0x13fU}, {"gfx90a:xnack-", 0x23fU}, {"gfx1030", 0x036U}}) {
    Request one = request(trivial);
    one.target = target;
    const Binary binary = plugin.compile(one);
    EXPECT_EQ(elf_header(binary).e_machine, EM_AMDGPU);
    EXPECT_EQ(elf_header(binary).e_flags & 0x3ff, flags) << target;
    EXPECT_TRUE(contains(binary.bytes, "_Z1kPf.kd"));
  }
}

TEST_F(Hip, PutsFeaturesInCanonicalOrder) {
  const Target target = plugin.describe_target("gfx90a:xnack-:sramecc+");
  EXPECT_EQ(target.name, "gfx90a:sramecc+:xnack-");
  EXPECT_TRUE(contains(target.predefines, "#define __gfx90a__ 1\n"));
  EXPECT_TRUE(contains(target.compiler, "comgr"));
}

TEST_F(Hip, RefusesUnknownTargetsWithoutCrashing) {
  for (const char* name :
       {"", "gfx", "gfx9", "gfx90x", "sm_90", "gfx90a:", "gfx90a:xnack", "gfx90a:xnack+:xnack-"}) {
    EXPECT_EQ(error_of([&] { plugin.describe_target(name); }).code(), KTUNE_ERROR_UNKNOWN_TARGET)
        << name;
  }
  for (const auto& [target, hint] :
       {std::pair{"gfx999", "gfx906, gfx908"}, {"gfx1030:xnack+", "feature"}}) {
    Request one = request(trivial);
    one.target = target;
    const PluginError error = error_for(one);
    EXPECT_EQ(error.code(), KTUNE_ERROR_UNKNOWN_TARGET);
    EXPECT_TRUE(contains(error.what(), hint));
  }
}

TEST_F(Hip, GivesCudaSourcesWarpsOf32AndHipSourcesTheWholeWavefront) {
  const std::string source =
      "__global__ void k(int* x) { __shared__ int s[warpSize]; x[0] = atomicAdd(s + x[1], 1); }";
  const auto lanes = [&](std::uint32_t language) {
    return plugin.compile(request(source, language)).entries.at("k").resources.shared_bytes / 4;
  };
  EXPECT_EQ(lanes(KTUNE_LANGUAGE_CUDA), 32);
  EXPECT_EQ(lanes(KTUNE_LANGUAGE_HIP), 64);
}

TEST_F(Hip, RefusesCudaThatWouldChangeItsMeaning) {
  const PluginError error = error_for(
      request("__global__ void k(float* x) { x[0] = __shfl(x[0], 0);\n x[1] = __int2float_rd(1); }",
              KTUNE_LANGUAGE_CUDA));
  EXPECT_EQ(error.code(), KTUNE_ERROR_COMPILE);
  EXPECT_TRUE(contains(error.what(), "use_the_32_lane_sync_form"));
  EXPECT_TRUE(contains(error.what(), "ignores_the_rounding_mode"));
}

TEST_F(Hip, ReadsNoHeadersOfAnotherRelease) {
  // comgr reads the environment once, so this needs a process of its own.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    const TemporaryFolder other;
    other.write("include/other.h", "");
    const ScopedVariable root("ROCM_PATH", other.path());
    return error_for(request(std::string("#include <other.h>\n") + trivial)).code();
  };
  EXPECT_EXIT(std::_Exit(run()), testing::ExitedWithCode(KTUNE_ERROR_COMPILE), "");
}

TEST_F(Hip, FindsAllThatItNeedsInAnInstalledRuntime) {
  const auto loads = [](const char* name) { return dlopen(name, RTLD_NOW) != nullptr; };
  if (!loads("libamdhip64.so.7") && !loads("libamdhip64.so.6") && !loads("libamdhip64.so.5")) {
    GTEST_SKIP() << "the HIP runtime is not installed";
  }
  const PluginError error = error_of([&] { plugin.list_devices(); });
  if (error.code() != 0) {
    EXPECT_TRUE(contains(error.what(), "the HIP runtime finds no device"));
  }
}

TEST_F(Hip, ReportsToolkitHeaders) {
  const Request including = request(R"(
    #if __has_include(<hip/hip_complex.h>)
    #include <hip/hip_complex.h>
    __global__ void k(hipFloatComplex* x) { x[0] = hipCmulf(x[1], x[2]); }
    #else
    #error no toolkit
    #endif)");
  Binary binary;
  const PluginError error = error_of([&] { binary = plugin.compile(including); });
  if (contains(error.what(), "no toolkit")) GTEST_SKIP() << "HIP's headers are not installed";
  ASSERT_EQ(error.code(), 0) << error.what();
  EXPECT_TRUE(lists(binary, "/include/hip/hip_complex.h"));
  EXPECT_TRUE(lists(binary, "/amd_hip_complex.h"));
}

}  // namespace
}  // namespace ktune::harness
