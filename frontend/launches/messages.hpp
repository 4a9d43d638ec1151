#pragma once

#include "frontend/tree.hpp"

namespace ktune::detail::frontend {

/// Whether the call prints its arguments for people to read, and not to a file or a string.
bool is_message(const clang::CallExpr& call);

}  // namespace ktune::detail::frontend
