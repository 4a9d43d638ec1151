#pragma once

#include <cstdint>
#include <vector>

#include "core/space/enumerator.hpp"

namespace ktune::detail {

/// The valid configurations of a space, in the order in which their values are listed.
struct Listing : Points {
  bool sampled = false;  ///< There are too many, and these are a random sample.

  std::optional<std::size_t> find(const Values& config) const;
};

/// A sample also holds those of `wanted` that are valid.
Listing list_valid(const std::vector<Choice>& parameters, const std::vector<Condition>& conditions,
                   std::uint64_t seed, const std::vector<Values>& wanted);

}  // namespace ktune::detail
