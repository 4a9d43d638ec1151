#pragma once

#include <ktune/plugin.h>

#include <cstddef>

namespace ktune::plugin::gpu {

/// Runs the launches in order, `repeats` times over, and gives the milliseconds of one round. The
/// time that the host takes to submit them is left out.
double time_rounds(ktune_function* const* functions, const ktune_launch* const* launches,
                   std::size_t count, uint32_t repeats, ktune_stream given);

}  // namespace ktune::plugin::gpu
