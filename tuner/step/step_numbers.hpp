#pragma once

#include <span>
#include <vector>

#include "tuner/step/step_calls.hpp"

namespace ktune::detail {

/// A number that probes of a step may change: one of its arguments, or else a scalar that it gives
/// a kernel, which follows from none of those. Another value for that goes to all the kernel's
/// launches.
struct StepNumber : FlatParameter {
  std::string value;
  int argument = -1;  ///< Among the step's.
  std::uint32_t kernel = 0;
  std::size_t parameter = 0;  ///< That kernel's flat one.
};

/// What each argument does is found by tracing the first call with another value for it.
std::vector<StepNumber> step_numbers(const Job& job, const StepInput& input,
                                     std::span<const CallLaunches> calls);

}  // namespace ktune::detail
