#pragma once

// The kernels and steps that a store knows by name. A step always comes with its kernels.

#include <string_view>
#include <vector>

#include "cache/store.hpp"
#include "core/work/kernel/definition.hpp"

namespace ktune::detail {

/// Notes a kernel that an application compiled, unless one of that name and source is known.
void catalog_if_new(Store& store, const Definition& definition);

/// Notes kernels that were built, and forgets those of their files' earlier versions.
void catalog(Store& store, std::vector<DefinitionPtr> definitions);

/// Brings the intact rows that are wanted up to date with their files and manifests, where the
/// cache has binaries of today's sources. It warns of the others.
void refresh_catalog(Store& store, const std::function<bool(const StoredKernel&)>& is_wanted);
bool is_step(const StoredKernel& row);
/// The name of its kernel or step, as records and users have it.
std::string name_of(const StoredKernel& row);

/// The digests that the binaries of a kernel, or of a step's kernels, are stored with.
std::vector<Digest> compiled_sources(const KernelSpec& spec);

/// Whether an intact row is of a table that its manifest no longer has.
bool is_unlisted(const StoredKernel& row);

/// How an intact row's kernel was come by. Nothing for a bundle's, or one from ktune 0.1.
std::optional<Provenance> provenance_in(const StoredKernel& row);
/// The same as refresh_catalog would store it: where projects share a source, the kernel belongs to
/// the manifest in the current folder.
std::optional<Provenance> provenance_today(const StoredKernel& row);
/// Adds a bundle's intact kernel to the cache, as belonging to the current folder. Returns whether
/// that is a new kernel with a name.
bool import_kernel(Contents& cache, const StoredKernel& row);

enum class Catalogued : std::uint8_t { kernel, step };

/// One from the cache is read again from its files, if they are there. Throws InputError if there
/// is no such kernel, or more than one.
DefinitionPtr find_in_catalog(Store& store, std::string_view name,
                              Catalogued kind = Catalogued::kernel);

}  // namespace ktune::detail
