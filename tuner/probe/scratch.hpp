#pragma once

#include "tuner/job/job.hpp"

namespace ktune::detail {

/// Gives the outputs that are not compared the lengths that their `count` has in a probe of this
/// size. With no results to compare, only its length shows that a probe wrote too far.
void hold_scratch_to_counts(const Job& job, const Problem& problem, JobRun& run);

}  // namespace ktune::detail
