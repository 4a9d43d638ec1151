#pragma once

#include <deque>

#include "tuner/defaults/default_configs.hpp"
#include "tuner/job/job.hpp"

namespace ktune::detail {

/// The arguments that a manifest gives a step at these sizes, as a capture of a program's call
/// would have them, though with no calls yet: the sizes, the step's buffers, and each kernel's
/// other buffers under names such as "produce.x". They have room for every configuration.
/// `defaults` has those of each kernel.
Capture step_arguments(const DefinitionPtr& step, std::deque<DefaultConfigs>& defaults,
                       const Values& sizes, const DeviceInfo& device, Filling filling,
                       bool& is_bold);

/// A kernel's problem in a manifest's step, with these sizes and values of the shared parameters.
Problem problem_in_step(const Definition& kernel, const Values& sizes, const Values& shared);

}  // namespace ktune::detail
