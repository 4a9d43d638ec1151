#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <ktune/ktune.hpp>
#include <random>
#include <string>
#include <vector>

namespace ktune::test {

using testing::AllOf;
using testing::Each;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// The project's kernels/ folder, or the copy that KTUNE_TEST_KERNELS names.
inline std::filesystem::path kernels_folder() {
  const char* given = std::getenv("KTUNE_TEST_KERNELS");
  return given != nullptr ? given : KTUNE_KERNELS;
}

inline std::vector<float> random_floats(std::size_t count, float least = 0, float most = 1) {
  static std::mt19937 engine(7);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  std::uniform_real_distribution<float> distribution(least, most);
  std::vector<float> values(count);
  for (float& value : values) value = distribution(engine);
  return values;
}

template <class T>
T variable(const Function& function, std::string_view name) {
  T value{};
  function.read_variable(name, std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

template <class T>
void set_variable(const Function& function, std::string_view name, const T& value) {
  function.write_variable(name, std::as_bytes(std::span(&value, 1)));
}

/// A test on the device that KTUNE_DEVICE selects, with a cache of its own.
class OnDevice : public testing::Test {
 protected:
  void SetUp() override {
    try {
      devices_.push_back(Device::select());
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
    std::string pattern = std::filesystem::temp_directory_path() / "ktune-test-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
    session = another_session();
  }
  void TearDown() override {
    session = Session({.cache = "off"});
    if (!folder.empty()) std::filesystem::remove_all(folder);
  }

  const Device& device() const { return devices_.front(); }
  bool is_opencl() const { return device().info().backend == "opencl"; }
  /// One that shares nothing with `session` but the cache file, as a later process would.
  Session another_session() const { return Session({.cache = folder / "cache.db"}); }

  /// A kernel `k` in the device's language. In `text`, KERNEL, GLOBAL, INDEX, THREAD, BLOCK, GROUP,
  /// SHARED and SYNC stand for what the languages spell differently.
  Kernel portable(const std::string& text, KernelOptions options = {}) const {
    options.language = is_opencl() ? Language::opencl : Language::cuda;
    const char* dialect =
        is_opencl() ? "#define KERNEL __kernel\n#define GLOBAL __global\n#define INDEX "
                      "(int)get_global_id(0)\n"
                      "#define THREAD (int)get_local_id(0)\n#define BLOCK (int)get_local_size(0)\n"
                      "#define GROUP (int)get_group_id(0)\n#define SHARED __local\n"
                      "#define SYNC barrier(CLK_LOCAL_MEM_FENCE)\n#line 1\n"
                    : "#define KERNEL __global__\n#define GLOBAL\n#define INDEX (int)(blockIdx.x * "
                      "blockDim.x + threadIdx.x)\n"
                      "#define THREAD (int)threadIdx.x\n#define BLOCK (int)blockDim.x\n"
                      "#define GROUP (int)blockIdx.x\n#define SHARED __shared__\n"
                      "#define SYNC __syncthreads()\n#line 1\n";
    return Kernel::from_source(dialect + text, "k", std::move(options));
  }
  Function get(const std::string& text, KernelOptions options = {}) const {
    return session.get(portable(text, std::move(options)), device());
  }
  template <class T>
  Buffer<T> filled(std::size_t count, T value) const {
    return {device(), std::vector<T>(count, value)};
  }

  std::filesystem::path folder;
  Session session{{.cache = "off"}};

 private:
  std::vector<Device> devices_;
};

}  // namespace ktune::test
