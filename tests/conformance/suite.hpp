#pragma once

#include <gtest/gtest.h>

#include <ostream>
#include <string>
#include <vector>

#include "tests/conformance/harness/context.hpp"
#include "tests/conformance/harness/plugin.hpp"

namespace ktune::conformance {

using namespace harness;

/// The plugin under test, and what it offers on this machine.
struct Subject {
  std::string path;
  Plugin plugin;
  std::vector<std::string> libraries_opened;  ///< By opening the plugin, before any call.
  std::vector<Device> devices;
  PluginError listing_error;         ///< Of code 0 if there are devices.
  std::vector<std::string> targets;  ///< The best of each device, and those of --target.
};

const Subject& subject();
inline const Plugin& plugin() { return subject().plugin; }

/// One instance of a test.
struct Case {
  std::string label;
  std::string lacking;  ///< If not empty, why the test cannot run here.
  const Device* device = nullptr;
  std::string target;
  std::uint32_t language = 0;
};

inline void PrintTo(const Case& instance, std::ostream* out) { *out << instance.target; }
inline std::string label_of(const testing::TestParamInfo<Case>& info) { return info.param.label; }

/// The kernel languages that the plugin takes.
std::uint32_t kernel_languages();
/// For tests in which the language plays no part: one of them, or else one of plain functions.
std::uint32_t usual_language();

/// A case for each device or target, in each of the `languages` that the plugin takes.
std::vector<Case> on_devices(std::uint32_t languages);
/// For no language, in the usual one.
std::vector<Case> on_targets(std::uint32_t languages);

class CaseTest : public testing::TestWithParam<Case> {
 protected:
  void SetUp() override;

  /// A request for `text`, which may use the macros of kernels/dialect.inc.
  static Request request_for(const std::string& text, const std::vector<Entry>& entries);
  /// kernels/common.inc, or else plain.inc, compiled once for each target and language.
  static const Binary& common_binary();
  static bool in_opencl() { return GetParam().language == KTUNE_LANGUAGE_OPENCL; }
};

/// Contexts and the common module are shared among tests, for they take long to make.
class DeviceTest : public CaseTest {
 protected:
  static const Device& device() { return *GetParam().device; }
  static const Context& context();
  static Function kernel(const std::string& name);
};

/// 0, 1, 2 and so on.
template <class T>
std::vector<T> ascending(std::size_t count) {
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<T>(i);
  return values;
}

inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace ktune::conformance
