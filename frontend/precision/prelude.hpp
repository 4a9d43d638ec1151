#pragma once

// The declarations that a converted source needs in front of it.

#include <ktune/precision.hpp>
#include <string>
#include <string_view>

#include "core/work/source/unit.hpp"

namespace ktune::detail::frontend {

/// A function whose result is a double for a double, and has the precision's type for anything
/// else.
inline constexpr std::string_view real_like = "__ktune_real_like";

/// What a compiler needs in front of a unit that has been converted.
std::string precision_prelude(const Unit& unit, Precision precision);

/// The same for Clang. It reads OpenCL C as such, where only a translation has long double.
std::string prelude_for_reading(const Unit& unit, Precision precision);

/// C's <math.h> with functions that follow their arguments' type. <tgmath.h> would take the name I
/// from the source, and does not know _Float16.
UnitFile generic_maths(Precision precision);

/// The definition of __ktune_half, in C++.
std::string_view half_type();

}  // namespace ktune::detail::frontend
