#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ktune::plugin::cuda {

/// An NVIDIA target, such as sm_90a or compute_80.
struct Architecture {
  /// Fails as KTUNE_ERROR_UNKNOWN_TARGET unless `name` has a target's form.
  explicit Architecture(std::string_view name);

  std::string predefines() const;
  /// Whether the compilers of a release of CUDA, such as 1208, know it. They have the last word.
  bool is_known_to(int release) const;
  /// Whether the same name with the suffix "a" has more features.
  bool has_specific_form() const;

  bool is_ptx = false;
  int number = 0;   ///< 90 for compute capability 9.0.
  char suffix = 0;  ///< 'a' for this chip alone, 'f' for its family, or 0.
};

/// The targets that a device of this compute capability can load, best first.
std::vector<std::string> targets_of(int major, int minor);

/// ktune_device_info.features
std::uint32_t features_of(int major, int minor);

/// Single-precision operations that one multiprocessor can do in a cycle.
int flops_per_cycle(int major, int minor);

}  // namespace ktune::plugin::cuda
