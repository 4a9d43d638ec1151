#pragma once

#include "core/kernel/definition.hpp"

namespace ktune::detail {

/// The kernel that a definition's `reference` names: a table of its manifest, or else a kernel in
/// its own source, which then gets the macros of `config` and is launched with one thread an item.
DefinitionPtr reference_of(const Definition& definition, const Values& config);

}  // namespace ktune::detail
