#pragma once

#include "frontend/launches/terms.hpp"

namespace ktune::detail::frontend {

/// Adds to `other_uses` each place in a function of host code that a leaf's value reaches, unless
/// that is a launch, a message, or a step on the way that the terms follow.
void find_other_uses(const clang::FunctionDecl& function, TermReader& terms, Leaves& leaves);

}  // namespace ktune::detail::frontend
