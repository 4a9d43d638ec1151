#pragma once

#include <string>
#include <string_view>

#include "core/work/arguments/flat_parameters.hpp"

namespace ktune::detail {

/// A part of an argument, or of the elements of a buffer that an argument leads to.
struct ArgumentPart : FlatParameter {
  /// That buffer, as in "p.items". The part's place is then within one element. Else empty.
  std::string buffer;
};

/// Follows the rest of a name, such as ".planes[2]", "[]" or ".items[].data", from a parameter.
/// Throws an InputError, which has no place, if the types have no such part.
ArgumentPart follow_path(const Signature& signature, const FlatParameter& parameter,
                         std::size_t index, std::string_view rest);

/// The lane of a vector that a name such as "y" stands for. Beyond any vector's lanes if none.
inline std::size_t lane_named(std::string_view name) {
  return name.size() == 1 ? std::string_view("xyzw").find(name) : std::string_view::npos;
}

}  // namespace ktune::detail
