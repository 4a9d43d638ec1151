#pragma once

// Devices and targets for work on whole projects. Back ends are listed in workers, so that any mix
// of them can be used at once.

#include <ktune/project.hpp>
#include <vector>

#include "jit/program.hpp"

namespace ktune::detail {

/// Also opens each device, to learn its free memory or why it cannot be used.
Survey take_survey(Toolchain& toolchain);
DeviceInfo select_in_worker(Toolchain& toolchain, std::string_view selector,
                            std::optional<Precision> precision = {});
Destination destination_for_target(Toolchain& toolchain, const std::string& target);

/// One for each device model, and for each target that none of those has as its best.
std::vector<Destination> resolve(Toolchain& toolchain, const Destinations& wanted);

/// Writes what is still batched. Returns why something could not be stored since the store had
/// that many failures, or empty.
std::string finish_storing(Resolver& resolver, std::size_t failures_before);

}  // namespace ktune::detail
