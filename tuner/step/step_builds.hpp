#pragma once

// What a step's kernels, once they are built for a destination, say of the step.

#include <span>
#include <string>
#include <vector>

#include "compile/kernel_builds.hpp"
#include "core/work/kernel/step.hpp"
#include "core/work/space/space.hpp"
#include "tuner/record/valid_records.hpp"

namespace ktune::detail {

/// Those of each of a step's kernels, in order.
using StepBuilds = std::span<const KernelBuilds* const>;

/// The step with the sources' own values as its parameters' defaults, where it gives none.
DefinitionPtr with_source_defaults(const DefinitionPtr& step, StepBuilds builds);

/// What its tuning records are stored under.
std::string step_job(const Definition& step, StepBuilds builds);

/// The step's problem: its named sizes among these, and the range.
Problem step_problem(const Definition& step, const Size& size);

/// That of the step's own parameters.
Space shared_space(const DefinitionPtr& step);

/// A search traces each of them, so a step may have no more.
inline constexpr std::size_t most_shared_configs = 4096;

/// Up to `most` values for all the step's parameters that meet its constraints, the default first.
/// Throws an InputError if there are none.
std::vector<Values> shared_configs(const DefinitionPtr& step, const Problem& problem,
                                   std::size_t most);

/// The whole configuration that is preferred without tuning, whether or not it suits any problem.
Values preferred_config(const DefinitionPtr& step, StepBuilds builds);

std::vector<Record> stored_step_records(Store& store, const Definition& step, StepBuilds builds);

/// What the stored records say of the step as it is today.
ValidRecords valid_step_records(Store& store, const DefinitionPtr& step, StepBuilds builds);

}  // namespace ktune::detail
