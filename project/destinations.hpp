#pragma once

// Devices and targets for work on whole projects. Back ends are listed in workers, so that any mix
// of them can be used at once.

#include <ktune/project.hpp>
#include <vector>

#include "core/work/manifest/collect.hpp"
#include "jit/program.hpp"

namespace ktune::detail {

inline bool names_nothing(const Destinations& wanted) {
  return !wanted.all_devices && wanted.devices.empty() && wanted.targets.empty();
}

/// Also opens each device, to learn its free memory or why it cannot be used.
Survey take_survey(Toolchain& toolchain);
DeviceInfo select_in_worker(Toolchain& toolchain, std::string_view selector,
                            std::optional<Precision> precision = {},
                            std::optional<std::size_t> local_rank = {});
Destination destination_for_target(Toolchain& toolchain, const std::string& target);

/// Where the sources are captures and nothing selects a device: the one most like theirs, if this
/// machine has their back end. Otherwise empty.
std::string captured_device(Toolchain& toolchain, const std::vector<ProjectSource>& sources);

/// One for each device model that a site selects, and for each target that none of those has as its
/// best. Devices that lack the precision are passed over.
std::vector<Destination> resolve(Sites& sites, const Destinations& wanted,
                                 std::optional<Precision> precision);

/// Writes what is still batched. Returns why something could not be stored since the store had
/// that many failures, or empty.
std::string finish_storing(Resolver& resolver, std::size_t failures_before);

}  // namespace ktune::detail
