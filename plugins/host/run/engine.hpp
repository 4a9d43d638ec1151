#pragma once

#include <ktune/plugin.h>

#include "plugins/host/run/module.hpp"

namespace ktune::plugin::host {

/// Runs a kernel to its end. Launches take turns, as on one stream, since each uses all cores.
/// If `milliseconds` is not null it gets the time taken, without the wait for a turn.
void launch(Function& function, const ktune_launch& request, double* milliseconds);

}  // namespace ktune::plugin::host
