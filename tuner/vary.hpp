#pragma once

// Tuning parameters that change the result, and so are treated as variants.

#include "core/work/manifest/collect.hpp"

namespace ktune::detail {

/// Throws an InputError for a name that is a tuning parameter of none of the tables.
void check_varied(const std::vector<ProjectSource>& sources, const std::vector<std::string>& names);

/// The table once for each combination of those parameters' values that its constraints allow.
std::vector<DefinitionPtr> hold_each_value(const DefinitionPtr& table,
                                           const std::vector<std::string>& names);

}  // namespace ktune::detail
