#pragma once

// Sources that are written in double, in another precision.

#include <cstdint>
#include <ktune/precision.hpp>
#include <string>
#include <string_view>

#include "core/work/source/unit.hpp"

namespace ktune::detail {

/// Part of the key. Raise it when the same source would give other code.
inline constexpr std::uint32_t converter_version = 2;

/// The text with its types, literals and constants converted, each on the line where it was.
std::string in_precision(std::string_view text, Language language, Precision precision);

/// Converts the source and its headers.
void convert_precision(Unit& unit, Precision precision);

/// What a compiler needs in front of a unit that has been converted.
std::string precision_prelude(const Unit& unit, Precision precision);

/// The same for the front end. It reads OpenCL C as such, where only a translation has long double.
std::string prelude_for_reading(const Unit& unit, Precision precision);

/// The definition of __ktune_half, in C++.
std::string_view half_type();

}  // namespace ktune::detail
