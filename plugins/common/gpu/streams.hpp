#pragma once

#include <ktune/plugin.h>

/// The parts of the table with which an application overlaps and orders its work.
namespace ktune::plugin::gpu {

void add_properties(ktune_plugin& table);
void add_transfers(ktune_plugin& table);
void add_events(ktune_plugin& table);

}  // namespace ktune::plugin::gpu
