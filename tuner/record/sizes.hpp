#pragma once

// How far apart the sizes of two problems are.

#include <ktune/tuning.hpp>
#include <vector>

namespace ktune::detail {

/// The logarithm of the larger count divided by the smaller. A count below 1 is taken to be 1.
double log_ratio(double a, double b);

/// One log_ratio for each axis, and one for each named size that both have.
std::vector<double> log_ratios(const Size& a, const Size& b);

}  // namespace ktune::detail
