#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace ktune::plugin {

using Strings = std::vector<std::string>;

inline Strings operator+(Strings strings, const Strings& more) {
  strings.insert(strings.end(), more.begin(), more.end());
  return strings;
}

/// The non-empty parts between any of the separators.
inline Strings split(std::string_view text, std::string_view separators) {
  Strings parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (end > 0) parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The strings as a C interface takes them. They must outlive the result.
inline std::vector<const char*> pointers_to(const Strings& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& string : strings) pointers.push_back(string.c_str());
  return pointers;
}

}  // namespace ktune::plugin
