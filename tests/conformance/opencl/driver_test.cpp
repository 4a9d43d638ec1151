// What the OpenCL plugin promises beyond plugin.h.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "tests/conformance/harness/context.hpp"

namespace ktune::harness {
namespace {

namespace fs = std::filesystem;

constexpr const char* source = R"(
#include "threads.h"
__kernel void width(__global int* out, __local int* spare) {
  out[get_global_id(0)] = THREADS;
})";

/// Drivers read the environment once, so each step runs in a child, and this process opens none.
template <class Step>
void in_new_process(const Step& step) {
  const auto run = [&] {
    step(Plugin(KTUNE_OPENCL_PLUGIN));
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
    std::_Exit(result.Failed() ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

Device pocl_device(const Plugin& plugin) {
  for (const Device& device : plugin.list_devices()) {
    if ((device.info.features & KTUNE_DEVICE_NEEDS_SPECIALIZE) != 0) return device;
  }
  throw std::runtime_error("these tests need PoCL (install pocl-opencl-icd)");
}

Binary compile_for(const Plugin& plugin, const Device& device) {
  return plugin.compile({device.targets.at(0),
                         KTUNE_LANGUAGE_OPENCL,
                         source,
                         {{"width"}},
                         {{"threads.h", "#define THREADS get_local_size(0)\n"}}});
}

void expect_launch(const Context& context, const Module& module, int blocks, int threads) {
  const Buffer<int> out(context, blocks * threads);
  EXPECT_GT(module.function("width").time(linear(blocks, threads), {out, Local{4}}), 0);
  EXPECT_EQ(out.read(), std::vector(blocks * threads, threads));
}

std::ptrdiff_t count_files(const fs::path& folder) {
  return std::distance(fs::recursive_directory_iterator(folder), {});
}

TEST(OpenCl, ListsWorkingPlatformsBesideBrokenOnes) {
  const TemporaryFolder vendors;
  vendors.write("broken.icd", KTUNE_BROKEN_DRIVER "\n");
  vendors.write("missing.icd", "libno-such-driver.so\n");
  const auto use_vendors = [&] { setenv("OCL_ICD_VENDORS", (vendors.path() / "").c_str(), 1); };
  in_new_process([&](const Plugin& plugin) {
    use_vendors();
    const PluginError error = error_of([&] { plugin.list_devices(); });
    EXPECT_EQ(error.code(), KTUNE_ERROR_UNAVAILABLE);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "Broken: cannot list its devices", error.what());
  });
  fs::copy(KTUNE_ICD_FOLDER, vendors.path());
  in_new_process([&](const Plugin& plugin) {
    use_vendors();
    EXPECT_TRUE(pocl_device(plugin).targets.at(0).starts_with("pocl-"));
  });
}

TEST(OpenCl, SpecializedBinaryCompilesNothingWithAnEmptyOrUnwritableCache) {
  const TemporaryFolder folder;
  in_new_process([&](const Plugin& plugin) {
    setenv("POCL_CACHE_DIR", (folder.path() / "first").c_str(), 1);
    const Device device = pocl_device(plugin);
    const Context context(plugin, device.index);
    Binary binary = plugin.specialize(device.targets[0], compile_for(plugin, device), {8, 1, 1});
    // A worker may launch a block before it is asked to specialize for it.
    expect_launch(context, Module(context, binary), 1, 16);
    folder.write("binary", plugin.specialize(device.targets[0], binary, {16, 1, 1}).bytes);
  });
  std::ostringstream bytes;
  bytes << std::ifstream(folder.path() / "binary", std::ios::binary).rdbuf();
  // Nobody, not even root, can make a folder under a file.
  for (const char* cache : {"empty", "binary/cache"}) {
    in_new_process([&](const Plugin& plugin) {
      setenv("POCL_CACHE_DIR", (folder.path() / cache).c_str(), 1);
      setenv("TMPDIR", folder.path().c_str(), 1);
      const auto files_at_start = count_files(folder.path());
      const Context context(plugin, pocl_device(plugin).index);
      const Module module(context, {bytes.str()});
      const auto files_after_load = count_files(folder.path());
      EXPECT_GT(files_after_load, files_at_start);
      for (const int blocks : {2, 10000}) {
        for (const int threads : {8, 16}) expect_launch(context, module, blocks, threads);
      }
      EXPECT_EQ(count_files(folder.path()), files_after_load);
    });
  }
}

TEST(OpenCl, RefusesImpossibleLaunchesAndCarriesOn) {
  in_new_process([](const Plugin& plugin) {
    const Device device = pocl_device(plugin);
    const Context context(plugin, device.index);
    Binary binary = compile_for(plugin, device);
    const Module module(context, binary);
    const Buffer<int> out(context, 1);
    const auto refusal = [&](const Shape& shape, const std::vector<Argument>& arguments) {
      return error_of([&] { module.function("width").launch(shape, arguments); }).code();
    };
    EXPECT_EQ(refusal({.shared_bytes = 4}, {out, Local{4}}), KTUNE_ERROR_UNSUPPORTED);
    EXPECT_EQ(refusal({}, {out}), KTUNE_ERROR_INVALID);
    EXPECT_EQ(refusal({}, {out, Local{device.info.max_shared_bytes + 1}}), KTUNE_ERROR_LAUNCH);
    EXPECT_EQ(refusal(linear(1, device.info.max_threads * 2), {out, Local{4}}), KTUNE_ERROR_LAUNCH);
    EXPECT_EQ(refusal({.dimensions = 2, .grid = {1 << 16, 1 << 16, 1}}, {out, Local{4}}),
              KTUNE_ERROR_LAUNCH);
    binary.bytes.resize(binary.bytes.size() / 2);
    EXPECT_EQ(error_of([&] { Module(context, binary); }).code(), KTUNE_ERROR_INVALID);
    expect_launch(context, module, 2, 8);
  });
}

TEST(OpenCl, CountsOnlyAKernelsOwnLocalMemory) {
  in_new_process([](const Plugin& plugin) {
    // PoCL's 0 becomes -1, for it may mean anything.
    const Binary binary = compile_for(plugin, pocl_device(plugin));
    EXPECT_LE(binary.entries.at("width").resources.shared_bytes, 0);
  });
}

TEST(OpenCl, RefusesOptionsThatADriverWouldSplitOrThatReadFiles) {
  in_new_process([](const Plugin& plugin) {
    Request request{pocl_device(plugin).targets.at(0), KTUNE_LANGUAGE_OPENCL, "", {}};
    for (const std::string option :
         {"-w\t-Iinclude", "-DA=1 -Iinclude", "\"-Iinclude\"", "-Xclang"}) {
      request.options = {option};
      const PluginError error = error_of([&] { plugin.compile(request); });
      EXPECT_EQ(error.code(), KTUNE_ERROR_COMPILE);
      EXPECT_PRED_FORMAT2(testing::IsSubstring, option + "\" is refused", error.what());
    }
  });
}

TEST(OpenCl, TimesOnAQueueWithoutProfilingAndRefusesOneOutOfOrder) {
  in_new_process([](const Plugin& plugin) {
    const Device device = pocl_device(plugin);
    const Context owner(plugin, device.index);
    const auto create_queue = reinterpret_cast<decltype(&clCreateCommandQueue)>(
        dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clCreateCommandQueue"));
    const auto with_queue = [&](cl_command_queue_properties properties) {
      ktune_native native = owner.native();
      native.stream = create_queue(static_cast<cl_context>(native.context),
                                   static_cast<cl_device_id>(native.device), properties, nullptr);
      return native;
    };
    const Context plain(plugin, with_queue(0));
    expect_launch(plain, Module(plain, compile_for(plugin, device)), 2, 8);
    const ktune_native unordered = with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    EXPECT_EQ(error_of([&] { Context(plugin, unordered); }).code(), KTUNE_ERROR_INVALID);
  });
}

}  // namespace
}  // namespace ktune::harness
