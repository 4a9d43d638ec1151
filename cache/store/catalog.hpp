#pragma once

// The kernels that a store knows by name.

#include <string_view>
#include <vector>

#include "cache/store/store.hpp"
#include "core/work/kernel/definition.hpp"

namespace ktune::detail {

/// Notes a kernel that an application compiled, unless one of that name and source is known.
void catalog_if_new(Store& store, const Definition& definition);

/// Notes kernels that were built, and forgets those of their files' earlier versions.
void catalog(Store& store, const std::vector<DefinitionPtr>& definitions);

/// Brings the intact rows that are wanted up to date with their files and manifests, where the
/// cache has binaries of today's sources. It warns of the others.
void refresh_catalog(Store& store, const std::function<bool(const KernelRow&)>& is_wanted);
/// Whether an intact row is of a table in the current folder's manifest.
bool is_listed_here(const KernelRow& row);
/// Whether an intact row is of a table that its manifest no longer has.
bool is_unlisted(const KernelRow& row);

/// How an intact row's kernel was come by. Nothing for a bundle's, or one from ktune 0.1.
std::optional<Provenance> provenance_in(const KernelRow& row);
/// A bundle's intact row, as the cache holds it after an import from the current folder.
KernelRow as_imported(KernelRow row);

/// One from the cache is read again from its files, if they are there. Throws InputError if there
/// is no such kernel, or more than one.
DefinitionPtr find_in_catalog(Store& store, std::string_view name);

}  // namespace ktune::detail
