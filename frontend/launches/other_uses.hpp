#pragma once

#include <span>

#include "frontend/launches/terms.hpp"

namespace ktune::detail::frontend {

/// Adds to `other_uses` each place in the functions of host code that a leaf's value reaches,
/// unless that is a launch, a message, or a step on the way that the terms follow. The leaves must
/// have their `host_uses`.
void find_other_uses(std::span<const clang::FunctionDecl* const> functions, TermReader& terms,
                     Leaves& leaves);

}  // namespace ktune::detail::frontend
