#pragma once

// Finding devices through workers, so that no driver is loaded into this process and any mix of
// back ends can be used at once.

#include "compile/destination.hpp"

namespace ktune::detail {

/// Also opens each device, to learn its free memory or why it cannot be used.
Survey take_survey(Toolchain& toolchain);
DeviceInfo select_in_worker(Toolchain& toolchain, std::string_view selector,
                            std::optional<Precision> precision = {},
                            std::optional<std::size_t> local_rank = {});
/// It has a device too, if the target is one that only a driver can compile for.
Destination destination_for_target(Toolchain& toolchain, const std::string& target);

}  // namespace ktune::detail
