#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ktune::plugin::hip {

/// An AMD target, such as gfx90a or gfx90a:sramecc+:xnack-.
struct Architecture {
  /// Fails as KTUNE_ERROR_UNKNOWN_TARGET unless `name` has a target's form.
  explicit Architecture(std::string_view name);

  /// The canonical name, with the features in alphabetical order.
  std::string name() const { return processor + sramecc + xnack; }
  std::string predefines() const;
  /// Whether the compiler of a release of ROCm, such as 603, knows it. That has the last word.
  bool is_known_to(int release) const;
  /// The targets that a device of this architecture can load, best first.
  std::vector<std::string> loadable_targets() const;

  std::string processor;
  // Each is as the name spells it, such as ":xnack-", or empty for code that suits either mode.
  std::string sramecc;
  std::string xnack;
};

}  // namespace ktune::plugin::hip
