#pragma once

// A template's instances for dbl and for double share their text, and in the review, where dbl is a
// typedef, they are even one instance. So there a constant is written to take whichever type the
// compiler finds beside it.

#include "frontend/precision/review.hpp"

namespace ktune::detail::frontend {

/// Whether it is written as a template's parameter, or made from one.
bool is_template_parameter(clang::QualType type);

/// The text for a constant that has all its digits where a template's parameter is dbl, and is
/// narrow elsewhere. `wide` is the constant as a double. Empty if no such parameter bears on it.
std::string generic_constant(const Site& site, const std::string& wide, const Spelling& spelling);

}  // namespace ktune::detail::frontend
