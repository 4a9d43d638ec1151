#pragma once

// What a search can learn before it starts.

#include <string>
#include <vector>

#include "cache/store/store.hpp"
#include "core/work/space/space.hpp"

namespace ktune::detail {

/// The kernel's winners from other sizes, devices, variants and versions of its source, likeliest
/// first. What today's space lacks in one is taken from `default_config`. `slot` is the search's
/// own, whose record counts only `with_own`.
std::vector<Values> first_guesses(Store& store, const Record& slot, bool with_own,
                                  const Space& space, const Values& default_config);

/// Remarks on parameters that can have no effect.
std::vector<std::string> idle_parameters(const Definition& definition, const DeviceInfo& device);

/// The logarithms of the ratios between two sizes: one for each axis, and each name that both have.
std::vector<double> log_ratios(const Size& a, const Size& b);

}  // namespace ktune::detail
