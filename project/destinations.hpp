#pragma once

// Devices and targets for work on whole projects.

#include <ktune/project.hpp>
#include <vector>

#include "core/work/manifest/collect.hpp"
#include "jit/devices.hpp"

namespace ktune::detail {

inline bool names_nothing(const Destinations& wanted) {
  return !wanted.all_devices && wanted.devices.empty() && wanted.targets.empty();
}

/// Selects the device most like that one. Empty if KTUNE_DEVICE is set, or this machine lacks the
/// back end.
std::string selection_like(Toolchain& toolchain, const std::string& backend,
                           const std::string& model);

/// Where the sources are captures and nothing selects a device: the one most like theirs, if this
/// machine has their back end. Otherwise empty.
std::string captured_device(Toolchain& toolchain, const std::vector<ProjectSource>& sources);

/// One for each device model that a rank selects, and for each target that none of those has as its
/// best. Devices that lack the precision are passed over.
std::vector<Destination> resolve(Ranks& ranks, const Destinations& wanted,
                                 std::optional<Precision> precision);

}  // namespace ktune::detail
