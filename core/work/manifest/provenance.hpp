#pragma once

// Reading a stored kernel again from its files, as it was read the first time.

#include <optional>

#include "core/work/manifest/manifest.hpp"

namespace ktune::detail {

/// Applies a command's -D and --precision. A variant that they choose becomes the only one.
void narrow(KernelSpec& spec, const Values& macros, std::optional<Precision> precision);

/// As the cache stores it. It is the same from whichever folder a file was named.
Provenance provenance_of(const KernelSpec& spec);

/// The table of that name in the manifest that a kernel came from, as it is today.
std::optional<KernelTable> table_of(const std::string& name, const Provenance& provenance);

/// The kernel as its files and manifest have it today, or nothing if its files are gone. ktune 0.1
/// stored no provenance. Throws InputError if they have been edited into something wrong.
std::optional<KernelSpec> read_again(const KernelSpec& stored, const fs::path& origin,
                                     const std::optional<Provenance>& provenance);

}  // namespace ktune::detail
