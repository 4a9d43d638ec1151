#include "tuner/step/step_calls.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace ktune::detail {

CallLaunches call_launches(std::span<const JobKernel> kernels,
                           std::span<const CapturedLaunch> launches) {
  CallLaunches found;
  found.reserve(launches.size());
  for (const CapturedLaunch& launch : launches) {
    const JobKernel& kernel = kernels[launch.kernel];
    const Definition& definition = *kernel.definition;
    CallLaunch& made = found.emplace_back(CallLaunch{launch.kernel});
    made.problem.range = launch.size.range;
    made.problem.name(definition, launch.size.named);
    made.problem.cluster = launch.cluster;
    made.problem.shared_bytes = launch.shared_bytes;
    if (launch.grid) made.fixed = Shape{*launch.grid, launch.block};
    made.arguments = captured_arguments(kernel, launch.arguments);
  }
  return found;
}

const CallLaunch* first_launch_of(const CallLaunches& launches, std::size_t kernel) {
  const auto found = std::ranges::find(launches, kernel, &CallLaunch::kernel);
  return found == launches.end() ? nullptr : &*found;
}

}  // namespace ktune::detail
