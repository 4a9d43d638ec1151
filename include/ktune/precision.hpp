#pragma once

#include <cstdint>
#include <ktune/export.hpp>
#include <string_view>

namespace ktune {

/// The floating-point type that a kernel is built with. The numbers are stored: never change one.
enum class Precision : std::uint8_t {
  half = 0,
  single = 1,
  double_ = 2,
  long_double = 3,
  fast = 4,  ///< Single, with the back end's fast maths.
};

/// "half", "single", "double", "long_double" or "fast".
KTUNE_API std::string_view to_string(Precision precision);
/// Throws an InputError that lists the names.
KTUNE_API Precision parse_precision(std::string_view text);

}  // namespace ktune
