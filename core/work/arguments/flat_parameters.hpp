#pragma once

// A kernel's arguments are trees. Everything that reads, checks or copies them works on one flat
// list: the parameters, and then the numbers and pointers in those that are structures.

#include <cstdint>
#include <ktune/signature.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/archive.hpp"

namespace ktune::detail {

/// Where a kernel finds an argument.
struct ArgumentPlace {
  std::int32_t holder = -1;  ///< The parameter that it is a field of, or -1 if it is one itself.
  std::uint32_t offset = 0;  ///< Within that, in bytes.
  std::uint32_t size = 0;

  /// The parameter that the flat one number `index` is, or lies in.
  std::size_t parameter_of(std::size_t index) const {
    return holder < 0 ? index : static_cast<std::size_t>(holder);
  }

  friend bool operator==(const ArgumentPlace&, const ArgumentPlace&) = default;
};
KTUNE_FIELDS(ArgumentPlace, v.holder, v.offset, v.size)

/// A parameter, or a field of one, such as "p.rows". A descriptor counts as a buffer: the one that
/// it describes.
struct FlatParameter : Parameter {
  enum class Describes : std::uint8_t { nothing, tensor_map, tensor_map_address, texture };

  ArgumentPlace place;
  Describes describes = Describes::nothing;
  bool has_fields = false;
  bool shares_uses = false;    ///< Its `uses` are those of its whole structure.
  bool may_be_number = false;  ///< It is a pointer in a union.
  bool is_bit_field = false;

  // Once it has been matched with a definition's `args`:
  int listed = -1;   ///< Its entry there.
  int same_as = -1;  ///< The argument that the entry's `buffer` names.
  bool has_recipe = false;

  bool is_one_number() const;
  /// "rows" for "p.rows".
  std::string_view own_name() const { return std::string_view(name).substr(name.rfind('.') + 1); }
};

/// One part of a type, taken as a whole.
FlatParameter part_of(const Signature& signature, std::uint32_t layout, std::string name,
                      std::uint32_t offset);

/// The numbers, pointers and descriptors in a type, to any depth but not through its pointers, in
/// order. A long array or a union is one part, unless it holds pointers.
std::vector<FlatParameter> fields_of(const Signature& signature, std::uint32_t layout,
                                     const std::string& name);

/// Whether any of those is a pointer or a descriptor.
bool holds_addresses(const Signature& signature, std::uint32_t layout);

/// The layout of a buffer's elements. Beyond the signature's layouts if it is not known.
std::uint32_t element_layout(const Signature& signature, const Parameter& buffer);

/// "items.data" for the field "data" of the elements of "items", and "rows[]" for those of "rows".
std::string element_name(const Signature& signature, const Parameter& buffer);

/// The parameters, and then the fields of each.
std::vector<FlatParameter> flat_parameters(const Signature& signature);

/// A structure's fields as a user names them: with those of its bases and unnamed members.
struct NamedField : Layout::Field {
  std::uint32_t union_number =
      0;  ///< Not 0 for the members of an unnamed union, of which one is given.
};
std::vector<NamedField> named_fields(const Signature& signature, const Layout& structure);

}  // namespace ktune::detail
