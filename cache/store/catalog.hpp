#pragma once

// The kernels that a store knows by name.

#include <string_view>
#include <vector>

#include "cache/store/store.hpp"
#include "core/kernel/definition.hpp"

namespace ktune::detail {

/// Notes a kernel that an application compiled, unless one of that name and source is known.
void catalog_if_new(Store& store, const Definition& definition);

/// Notes kernels that were built, and forgets those of their files' earlier versions.
void catalog(Store& store, const std::vector<DefinitionPtr>& definitions);

/// Throws InputError if there is no such kernel, or more than one.
DefinitionPtr find_in_catalog(Store& store, std::string_view name);

}  // namespace ktune::detail
