#pragma once

#include <span>
#include <vector>

#include "tuner/step/step_calls.hpp"

namespace ktune::detail {

/// The buffers that a step is judged by: one for each stretch of memory that any launch of any call
/// is given. Each is compared as the step's options say, or else as those of the last kernel that
/// writes it.
std::vector<JobArgument> step_buffers(const Job& job, const Capture& capture,
                                      std::span<const CallLaunches> calls);

/// Gives those whose lengths follow the configuration the lengths that these launches use.
void set_lengths(std::span<BoundArgument> buffers, std::span<const JobLaunch> launches);

}  // namespace ktune::detail
