#pragma once

// The values and types of the numbers that a source gives its own macros and constants.

#include "frontend/tree.hpp"

namespace ktune::detail::frontend {

/// Errors there only say that a macro is no expression.
inline constexpr std::string_view probes_of_values = "<values>";

/// What to put after a source, so that Clang evaluates its own definitions of the request's macros.
std::string value_probes(const InspectRequest& request);
/// The source's own definition of the macro, or null if that is not an expression.
const clang::Expr* probed_value(const Parsed& parsed, const Macro& macro);

std::optional<Value> number_of(const clang::Expr* expression, const clang::ASTContext& context);
/// How the macro's value must be written to take the place of the expression.
Literal literal_like(const clang::Expr* own, const Macro& macro, const clang::ASTContext& context);

}  // namespace ktune::detail::frontend
