#pragma once

#include <functional>
#include <ktune/tuning.hpp>
#include <span>

#include "tuner/strategy/strategy.hpp"

namespace ktune::detail {

/// The trials of a like problem, as those of this list's configurations that have the same values.
/// A parameter that only one of the two has does not count. Trials that match none are left out.
Prior as_prior(const ConfigList& configs, std::span<const Trial> trials,
               const std::function<double(const Trial&)>& cost_of);

}  // namespace ktune::detail
