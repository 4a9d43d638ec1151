#include "tests/conformance/suite.hpp"

#include <link.h>

#include <algorithm>
#include <cctype>
#include <iostream>
#include <map>
#include <set>
#include <utility>

namespace ktune::conformance {
namespace {

constexpr const char* dialect_text =
#include "dialect.inc"
    ;
constexpr const char* common_text =
#include "common.inc"
    ;
constexpr const char* plain_text =
#include "plain.inc"
    ;

constexpr const char* usage = R"(Usage: ktune-conformance PLUGIN.so [OPTIONS]

Checks that a plugin keeps the contract in <ktune/plugin.h>, on each of its devices.

Options:
  --target=NAME           Also check the compiler for this target, which needs no device. Repeats.
  --gtest_filter=PATTERN  Run only these checks. GoogleTest's other flags work too.
  --gtest_list_tests      List the checks.
  -h, --help              Show this help.

Exit status: 0 all checks passed or were skipped, 1 one failed, 2 bad usage.
)";

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A plugin may take only plain functions.
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Kernel);

constexpr std::pair<std::uint32_t, const char*> language_names[] = {
    {KTUNE_LANGUAGE_CUDA, "cuda"}, {KTUNE_LANGUAGE_HIP, "hip"}, {KTUNE_LANGUAGE_OPENCL, "opencl"},
    {KTUNE_LANGUAGE_C, "c"},       {KTUNE_LANGUAGE_CXX, "cxx"},
};

/// What the tests of a run share. Members are released from the last to the first.
struct Run {
  Subject subject;
  std::map<std::pair<std::string, std::uint32_t>, Binary> binaries;
  std::map<std::uint32_t, Context> contexts;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Module> modules;
};

Run* run = nullptr;

std::set<std::string> loaded_libraries() {
  std::set<std::string> names;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* user) {
        static_cast<std::set<std::string>*>(user)->insert(library->dlpi_name);
        return 0;
      },
      &names);
  return names;
}

Subject examine(const std::string& path, std::vector<std::string> targets) {
  const auto before = loaded_libraries();
  const Plugin opened(path);
  std::vector<std::string> libraries;
  std::ranges::set_difference(loaded_libraries(), before, std::back_inserter(libraries));

  for (std::string& target : targets) {
    // The command line writes the plugin's name in front.
    const std::string prefix = std::string(opened->name) + ":";
    if (target.starts_with(prefix)) target.erase(0, prefix.size());
    const PluginError error = error_of([&] { target = opened.describe_target(target).name; });
    if (error.code() != 0) throw UsageError(std::string("--target: ") + error.what());
  }
  std::ranges::sort(targets);
  targets.erase(std::ranges::unique(targets).begin(), targets.end());

  std::vector<Device> devices;
  const PluginError error = error_of([&] { devices = opened.list_devices(); });
  for (const Device& device : devices) {
    if (device.targets.empty()) throw std::runtime_error(device.name + " lists no target");
    if (std::ranges::count(targets, device.targets[0]) == 0) targets.push_back(device.targets[0]);
  }
  return {path, opened, libraries, devices, error, targets};
}

std::vector<Case> in_languages(const std::vector<Case>& places, std::uint32_t languages) {
  std::vector<Case> cases;
  for (const Case& place : places) {
    for (const auto& [language, name] : language_names) {
      if ((languages & plugin()->languages & language) == 0) continue;
      Case& added = cases.emplace_back(place);
      added.language = language;
      added.label += std::string("_") + name;
      std::ranges::replace_if(
          added.label, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    }
  }
  return cases;
}

Case without_device() {
  return {.label = "no_device",
          .lacking = std::string("this machine has no ") + plugin()->name +
                     " device: " + subject().listing_error.what()};
}

std::vector<Entry> common_entries(bool in_opencl) {
  std::vector<Entry> entries = {{"advance"},          {"echo"},      {"locate"},
                                {"sum_blocks", true}, {"count_odd"}, {"reverse", true}};
  if (!in_opencl) {
    entries.insert(entries.end(), {{"mangled"},
                                   {"outer::inner::mangled"},
                                   {"outer::scale<int, 2>"},
                                   {"outer::scale<double, 3>"},
                                   {"bump"}});
  }
  return entries;
}

int run_suite(int argc, char** argv) {
  constexpr std::string_view target_flag = "--target=";
  std::vector<std::string> targets;
  std::string path;
  for (const std::string argument : std::vector<char*>(argv + 1, argv + argc)) {
    if (argument == "--help" || argument == "-h") {
      std::cout << usage;
      return 0;
    }
    if (argument.starts_with(target_flag)) {
      targets.push_back(argument.substr(target_flag.size()));
    } else if (path.empty() && !argument.starts_with('-')) {
      path = argument;
    } else if (!argument.starts_with("--gtest_")) {
      throw UsageError("unexpected argument '" + argument + "'");
    }
  }
  if (path.empty()) throw UsageError("missing PLUGIN.so");
  if (!std::filesystem::is_regular_file(path)) throw UsageError("there is no file " + path);
  // GoogleTest asks for the cases as it starts, so the devices must be known by then.
  Run state{examine(path, targets)};
  run = &state;
  testing::InitGoogleTest(&argc, argv);
  for (const Device& device : state.subject.devices) {
    std::cout << "device" << device.index << ": " << device.name << ", " << device.driver << '\n';
  }
  const int status = RUN_ALL_TESTS();
  run = nullptr;
  return status;
}

}  // namespace

const Subject& subject() { return run->subject; }

std::uint32_t kernel_languages() {
  return plugin()->languages & (KTUNE_LANGUAGE_CUDA | KTUNE_LANGUAGE_HIP | KTUNE_LANGUAGE_OPENCL);
}

std::uint32_t usual_language() {
  const std::uint32_t all = kernel_languages() != 0 ? kernel_languages() : plugin()->languages;
  const std::uint32_t native = all & plugin()->native_languages;
  const std::uint32_t choices = native != 0 ? native : all;
  return choices & -choices;
}

std::vector<Case> on_devices(std::uint32_t languages) {
  std::vector<Case> places;
  for (const Device& device : subject().devices) {
    places.push_back({.label = "device" + std::to_string(device.index),
                      .device = &device,
                      .target = device.targets.at(0)});
  }
  if (places.empty()) places.push_back(without_device());
  return in_languages(places, languages);
}

std::vector<Case> on_targets(std::uint32_t languages) {
  std::vector<Case> places;
  for (const std::string& target : subject().targets) {
    Case& place = places.emplace_back(Case{.label = target, .target = target});
    if (plugin().describe_target(target).compiler.empty()) {
      place.lacking = "this machine has no compiler for " + target;
    }
  }
  if (places.empty()) places.push_back(without_device());
  return in_languages(places, languages != 0 ? languages : usual_language());
}

void CaseTest::SetUp() {
  if (!GetParam().lacking.empty()) GTEST_SKIP() << GetParam().lacking;
}

Request CaseTest::request_for(const std::string& text, const std::vector<Entry>& entries) {
  std::string source;
  if (in_opencl()) source = "#define IN_OPENCL 1\n";
  if (GetParam().language == KTUNE_LANGUAGE_HIP) source = "#define IN_HIP 1\n";
  source += "#line 1 \"dialect.inc\"\n";
  source += kernel_languages() != 0 ? dialect_text : "#define KERNEL void\n#define GLOBAL\n";
  source += "#line 1 \"test.inc\"\n" + text;
  return {GetParam().target, GetParam().language, source, entries};
}

const Binary& CaseTest::common_binary() {
  const std::pair key(GetParam().target, GetParam().language);
  if (!run->binaries.contains(key)) {
    const Request request =
        kernel_languages() != 0
            ? request_for(common_text, common_entries(in_opencl()))
            : request_for(plain_text, {{"advance", false, {"void*", "unsigned", "int"}},
                                       {"sum_blocks", false, {"void*", "void*"}}});
    run->binaries.emplace(key, plugin().compile(request));
  }
  return run->binaries.at(key);
}

const Context& DeviceTest::context() {
  return run->contexts.try_emplace(device().index, plugin(), device().index).first->second;
}

Function DeviceTest::kernel(const std::string& name) {
  const std::pair key(device().index, GetParam().language);
  return run->modules.try_emplace(key, context(), common_binary()).first->second.function(name);
}

}  // namespace ktune::conformance

int main(int argc, char** argv) {
  try {
    return ktune::conformance::run_suite(argc, argv);
  } catch (const ktune::conformance::UsageError& error) {
    std::cerr << "ktune-conformance: " << error.what() << "; see `ktune-conformance --help`\n";
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "ktune-conformance: " << error.what() << '\n';
    return 1;
  }
}
