#pragma once

// What each parameter of a kernel takes from Python, down to the fields of its structures.

#include <cstdint>
#include <ktune/kernel.hpp>
#include <ktune/signature.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "python/native/elements.hpp"

namespace ktune::python {

/// A parameter, a field, or the items of an array. Use it with the GIL.
struct Place {
  enum class Kind : std::uint8_t {
    number,
    pointer,
    vector,
    structure,  ///< Also a union, and whatever else is passed as bytes.
    array,
    tensor_map,  ///< Or a pointer to one.
    texture,
    local,
    handle,
    unknown,   ///< The value's own type decides, and the library checks it.
    anything,  ///< An argument of a step's function, which no kernel need be able to take.
  };

  Place(Kind untyped, std::string its_name) : kind(untyped), name(std::move(its_name)) {}
  Place(const Signature& of, const Parameter& top, bool with_recipe);

  /// A structure's fields, with those of its bases and unnamed members, in the order in which
  /// a tuple gives them. A union's later members come last. An array has one part, which stands for
  /// each item.
  std::span<const Place> parts() const;
  /// Whether the kernel may write through the pointer that is at this offset in the parameter.
  bool is_written_at(std::uint32_t at) const;

  Kind kind = Kind::unknown;
  bool read_only = false;
  bool is_pointer = false;
  /// Its bytes, or for a pointer its elements, may have pointers or descriptors among them.
  bool holds_addresses = false;
  bool has_recipe = false;   ///< The kernel's options make a descriptor for its parameter.
  Type type;                 ///< For a pointer, of its elements.
  std::uint32_t offset = 0;  ///< In its structure.
  Expected expected;
  std::string name;
  std::string_view spelling;
  const Signature* signature = nullptr;
  const Parameter* parameter = nullptr;
  const Layout* layout = nullptr;
  mutable std::optional<std::vector<Place>> known_parts;

 private:
  Place(const Place& parent, std::string its_name, std::uint32_t its_layout, std::uint32_t at);
  void classify();
  void add_fields(const Layout& structure, std::uint32_t at, std::vector<Place>& to,
                  std::vector<Place>& alternatives) const;
};

std::vector<Place> places_of(const Signature& signature, const KernelOptions& options);
/// Of the elements of the buffer that a path such as "p.planes[2]" leads to.
Scalar scalar_at(const Signature& signature, std::string_view path);

}  // namespace ktune::python
