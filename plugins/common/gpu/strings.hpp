#pragma once

#include <string>
#include <vector>

namespace ktune::plugin::gpu {

using Strings = std::vector<std::string>;

/// The strings as a C interface takes them. They must outlive the result.
inline std::vector<const char*> pointers_to(const Strings& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& string : strings) pointers.push_back(string.c_str());
  return pointers;
}

}  // namespace ktune::plugin::gpu
