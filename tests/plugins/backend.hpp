#pragma once

#include <elf.h>
#include <gtest/gtest.h>

#include <cstring>

#include "tests/conformance/harness/plugin.hpp"

namespace ktune::harness {

struct Backend {
  const char* file;
  const char* target;
  std::uint32_t language;
  const char* override_variable;
};

inline constexpr Backend cuda_backend{"ktune-10-cuda.so", "sm_90", KTUNE_LANGUAGE_CUDA,
                                      "KTUNE_NVRTC"};
inline constexpr Backend hip_backend{"ktune-20-hip.so", "gfx90a", KTUNE_LANGUAGE_HIP,
                                     "KTUNE_HIPRTC"};

inline void PrintTo(const Backend& backend, std::ostream* out) { *out << backend.file; }

/// Tests of a plugin's real compiler. They need no GPU.
class CompilerTest : public testing::Test {
 protected:
  explicit CompilerTest(const Backend& tested) : backend(tested), plugin(path_of(tested)) {}

  static std::string path_of(const Backend& tested) {
    return std::filesystem::canonical("/proc/self/exe").parent_path() / KTUNE_PLUGIN_FOLDER /
           tested.file;
  }

  void SetUp() override {
    if (plugin.describe_target(backend.target).compiler.empty()) {
      GTEST_SKIP() << "the compiler of " << backend.file << " is not installed";
    }
  }

  /// A request for the kernel "k", in the back end's own language unless another is given.
  Request request(const std::string& source, std::uint32_t language = 0) const {
    return {backend.target, language != 0 ? language : backend.language, source, {{"k"}}};
  }
  PluginError error_for(const Request& wrong) const {
    return error_of([&] { plugin.compile(wrong); });
  }

  const Backend backend;
  const Plugin plugin;
};

inline Elf64_Ehdr elf_header(const Binary& binary) {
  Elf64_Ehdr header{};
  std::memcpy(&header, binary.bytes.data(), std::min(sizeof header, binary.bytes.size()));
  return header;
}

inline testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << part << "\" is not in: " << text.substr(0, 2000);
}

}  // namespace ktune::harness
