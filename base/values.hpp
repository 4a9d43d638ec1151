#pragma once

#include <algorithm>
#include <ktune/value.hpp>

namespace ktune::detail {

/// Whether `whole` gives each name in `part` the same value.
inline bool has_all_of(const Values& whole, const Values& part) {
  return std::ranges::all_of(part, [&](const auto& entry) {
    const auto found = whole.find(entry.first);
    return found != whole.end() && found->second == entry.second;
  });
}

}  // namespace ktune::detail
