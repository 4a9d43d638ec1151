#pragma once

#include <string_view>
#include <vector>

namespace ktune::plugin::host {

/// A level of the instruction set that ktune itself was built for.
struct Target {
  const char* name;
  const char* option;  ///< Selects it in GCC and Clang.
  int float_lanes;     ///< In its widest vector.
  bool (*runs_here)();
};

/// Takes a target's name or "native". Fails as KTUNE_ERROR_UNKNOWN_TARGET.
const Target& find_target(std::string_view name);

/// The targets that this processor runs, best first. Never empty.
std::vector<const Target*> runnable_targets();

}  // namespace ktune::plugin::host
