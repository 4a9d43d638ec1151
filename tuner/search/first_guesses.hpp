#pragma once

#include <functional>
#include <vector>

#include "cache/store.hpp"
#include "core/work/space/space.hpp"

namespace ktune::detail {

/// The kernel's winners from other sizes, devices, variants and versions of its source, likeliest
/// first. What today's space no longer `offers` in one is taken from `default_config`. `slot` is
/// the search's own, whose record counts only `with_own`.
std::vector<Values> first_guesses(
    Store& store, const Record& slot, bool with_own,
    const std::function<bool(const std::string&, const Value&)>& offers,
    const Values& default_config);

/// The stored trials of the few searches of the same kernel that are most like this one: those of
/// other sizes, variants, devices and versions of its source.
std::vector<std::vector<Trial>> neighbours_trials(Store& store, const Record& slot);

}  // namespace ktune::detail
