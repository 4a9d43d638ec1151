#pragma once

// ktune_type_t as the library's Type.

#include <algorithm>
#include <array>
#include <ktune/argument.hpp>

#include "c/handle.hpp"

namespace ktune::c {

inline Type type_from(ktune_type_t type) {
  return {static_cast<Scalar>(type % KTUNE_ANY_SIGN), type / 256};
}

inline ktune_type_t code_of(Type type) {
  return type.size * 256 + static_cast<ktune_type_t>(type.scalar);
}

/// In bytes. 0 for Scalar::other.
inline std::uint32_t lane_size(Scalar scalar) {
  static constexpr std::array<std::uint8_t, 15> sizes{
      0, 1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, sizeof(long double)};
  return sizes[static_cast<std::size_t>(scalar)];
}

inline bool is_type(ktune_type_t code) {
  const Type type = type_from(code);
  return type.scalar == Scalar::other || (type.scalar <= Scalar::long_double && type.size != 0 &&
                                          (type.size & (lane_size(type.scalar) - 1)) == 0);
}

inline ktune_type_t need_type(ktune_type_t type) {
  if (!is_type(type)) refuse("type", "is " + std::to_string(type) + ", which is no ktune_type_t");
  return type;
}

/// What counts are multiplied by. KTUNE_VOID counts bytes.
inline std::size_t element_size(ktune_type_t type) { return std::max(type / 256, 1U); }

inline std::size_t bytes_of(ktune_type_t type, std::size_t count, const char* name) {
  std::ptrdiff_t bytes = 0;
  if (__builtin_mul_overflow(count, element_size(type), &bytes))
    refuse(name, "is negative, or beyond any memory");
  return bytes;
}

/// C cannot tell whether a structure has doubles that another precision would shrink.
inline detail::Members members_of(Type type) {
  return {0, type.scalar == Scalar::other && type.size != 0 && type.size % sizeof(double) == 0};
}

}  // namespace ktune::c
