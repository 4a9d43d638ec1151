#pragma once

// What a kernel's flow means for its signature.

#include "frontend/flow/flow.hpp"

namespace ktune::detail::frontend {

/// Sets the `uses` of the parameters.
void read_uses(const Flow& flow, Signature& kernel);
bool may_write(const Flow& flow, const clang::Decl& variable);

/// Sets reads_index, unguarded and writes_per_block.
void read_guards(const Flow& flow, Signature& kernel);

/// Sets strides_by_grid.
void read_grid_strides(const Flow& flow, Signature& kernel);

/// Sets `block` and shared_for_block. The rest of the signature must be there.
void read_block(const Flow& flow, Signature& kernel);

}  // namespace ktune::detail::frontend
