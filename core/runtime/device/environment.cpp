#include "core/runtime/device/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "base/text.hpp"

namespace ktune::detail {
namespace {

/// Each variable's place and text when this library was loaded.
const std::map<const char*, std::string>& variables_at_load() {
  static const auto& first = *[] {
    auto* variables = new std::map<const char*, std::string>;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
      variables->emplace(*entry, *entry);
    return variables;
  }();
  return first;
}
[[maybe_unused]] const auto& taken_at_load = variables_at_load();

Environment environment_at_load() {
  Environment entries;
  entries.reserve(variables_at_load().size());
  for (const auto& [place, entry] : variables_at_load()) entries.push_back(entry);
  return entries;
}

Environment environment_at_start() {
  Environment entries;
  std::ifstream file("/proc/self/environ");
  for (std::string entry; std::getline(file, entry, '\0');) {
    if (contains(entry, '=')) entries.push_back(entry);
  }
  return entries;
}

/// By the names that drivers have settled on.
bool hides_devices(const std::string& entry) {
  const std::string_view name = std::string_view(entry).substr(0, entry.find('='));
  return name.ends_with("_VISIBLE_DEVICES") || name.ends_with("_DEVICE_ORDINAL");
}

}  // namespace

Environment current_environment() {
  Environment entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    // Khronos's OpenCL loader splits OCL_ICD_FILENAMES in place, which leaves a child only the
    // first driver. A variable that has been cut short where it lies is passed on whole.
    const auto first = variables_at_load().find(*entry);
    const bool cut =
        first != variables_at_load().end() && first->second.starts_with(std::string(*entry) + ':');
    entries.emplace_back(cut ? first->second.c_str() : *entry);
  }
  return entries;
}

std::vector<Environment> environments_up_to(const Environment& listed) {
  Environment unrestricted = listed;
  std::erase_if(unrestricted, hides_devices);
  std::vector<Environment> distinct;
  for (const Environment& each :
       {listed, environment_at_load(), environment_at_start(), unrestricted}) {
    const auto is_same = [&](const Environment& other) {
      return std::ranges::is_permutation(each, other);
    };
    if (!each.empty() && std::ranges::none_of(distinct, is_same)) distinct.push_back(each);
  }
  return distinct;
}

}  // namespace ktune::detail
