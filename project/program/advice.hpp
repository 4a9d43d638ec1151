#pragma once

#include "project/manifest_tuning.hpp"

namespace ktune::detail {

/// Adds advice for those of the report's results that are for captures of whole programs.
///
/// A winner is its kernel's alone, while a constant in the source is one for all. So the advice has
/// the values that are best for the kernels together, and leaves a constant as it is unless every
/// kernel that uses it has been checked. It takes the fewest changes that are as good as the best.
void add_advice(Services& services, std::span<const Assignment> assignments,
                const TuneOptions& options, TuneReport& report);

}  // namespace ktune::detail
