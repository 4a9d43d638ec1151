#pragma once

#include <ktune/plugin.h>

namespace ktune::plugin::gpu {

void add_graphs(ktune_plugin& table);

/// A wait for the whole device spoils every capture on it. So before one, this gives the graphs
/// that other threads are recording through this plugin a moment to end.
void let_recordings_end();

}  // namespace ktune::plugin::gpu
