#pragma once

// What a step launches, as tuning knows it.

#include <functional>
#include <span>
#include <vector>

#include "core/work/capture/capture.hpp"
#include "core/work/source/language.hpp"
#include "tuner/job/job.hpp"

namespace ktune::detail {

/// The launches for these values of the step's parameters, had it been given these arguments. Only
/// their numbers differ from the capture's. It throws if the step cannot be launched so.
using Retrace = std::function<std::vector<CapturedLaunch>(
    const Values& shared, std::span<const CapturedArgument> arguments)>;

/// All that a search of a step starts from.
struct StepInput {
  Capture
      capture;  ///< With a call for each combination of the step's parameters, the default first.
  Origins origins;
  Retrace retrace;  ///< Empty if the step's function is not at hand.
  bool is_bold = false;
  std::vector<CapturedArgument> buffers;  ///< The caller's, with those in its structures.
};

/// One launch of a call, which the kernel's own parameters are yet to shape.
struct CallLaunch {
  std::uint32_t kernel = 0;
  Problem problem;
  std::optional<Shape> fixed;          ///< The step's own grid and block.
  std::vector<JobArgument> arguments;  ///< One for each flat parameter.

  const Shape* own_shape() const { return fixed ? &*fixed : nullptr; }
};

using CallLaunches = std::vector<CallLaunch>;

/// Throws an InputError if they do not suit the kernels.
CallLaunches call_launches(std::span<const JobKernel> kernels,
                           std::span<const CapturedLaunch> launches);

/// Null if the call does not launch it.
const CallLaunch* first_launch_of(const CallLaunches& launches, std::size_t kernel);

/// The uses by which an integer decides which memory is reached.
inline constexpr std::uint16_t steering_uses = Parameter::steers | Parameter::limits_data |
                                               Parameter::strides_writes | Parameter::bounds_x |
                                               Parameter::bounds_y | Parameter::bounds_z;

inline bool is_steering(const FlatParameter& parameter) {
  return parameter.is_one_number() && !is_floating(parameter.type.scalar) &&
         (parameter.uses & steering_uses) != 0;
}

}  // namespace ktune::detail
