#pragma once

#include <vector>

#include "core/work/space/enumerator.hpp"
#include "core/work/space/shape.hpp"

namespace ktune::detail {

/// What lay_out() demands of a configuration, taken apart so that each part names few parameters.
/// The arguments must outlive the conditions.
/// `of_all` is the signature of every configuration, where one binary serves them all.
std::vector<Condition> conditions_for(const Definition& definition,
                                      const std::vector<Choice>& parameters, const Problem& problem,
                                      const Limits& limits, const Signature* of_all = nullptr);

}  // namespace ktune::detail
