#pragma once

#include <vector>

#include "core/work/kernel/definition.hpp"
#include "tuner/job/runnable.hpp"
#include "tuner/scope.hpp"

namespace ktune::detail {

/// What the scopes of a step's records may say of a kernel's first launch, under names such as
/// "produce.range_x".
std::vector<Quantity> launch_quantities(const Definition& definition, const Signature& signature,
                                        int kernel);

/// The conditions on a step's launches that no probe has lifted, as a scope. `own` are a
/// configuration's launches as they were tuned, and `probed` those of the probes that it passed.
struct HeldLaunches {
  const Job& job;
  const RunnableConfig& runnable;
  const std::vector<JobLaunch>& own;
  std::span<const std::vector<JobLaunch>> probed;
  std::span<const std::int32_t> workspaces;

  std::vector<std::string> scope() const;
};

}  // namespace ktune::detail
