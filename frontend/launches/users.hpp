#pragma once

#include "frontend/launches/leaves.hpp"

namespace ktune::detail::frontend {

/// Tells each leaf whether the kernel uses it, which other kernels do, and where host code does.
///
/// A constant may act through a type, an attribute or a branch of an #if, of which the tree keeps
/// no trace. So this goes by names, and errs towards a use.
void find_users(const Parsed& parsed, const clang::FunctionDecl& kernel, Leaves& leaves);

}  // namespace ktune::detail::frontend
