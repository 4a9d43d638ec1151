#pragma once

// The type of an array's elements, and whether it is what a kernel has.

#include <cstdint>
#include <ktune/signature.hpp>
#include <utility>
#include <vector>

#include "python/native/runtime.hpp"

namespace ktune::python {

struct Element {
  Type type;
  /// Its ktune._elements.Element, which lives for ever. Null if it has no type.
  PyObject* details = nullptr;
  bool is_void = false;  ///< Single bytes with no type, which suit any pointer.
};

Element to_element(nb::handle details);

inline bool is_descriptor(const Layout& layout) {
  return layout.format == "tensor_map" || layout.format == "texture";
}

/// What a parameter or field is or points to, or what a variable holds, less any array's
/// dimensions. Use it with the GIL.
class Expected {
 public:
  Expected() = default;
  Expected(const Signature& signature, const Parameter& parameter);
  /// For a field with this layout.
  Expected(const Signature& signature, std::uint32_t layout);
  Expected(const Signature& signature, const DeviceVariable& variable);

  std::uintptr_t alignment() const { return alignment_; }
  /// Of a vector. It may have room for one more.
  std::size_t lanes() const;
  bool has_format() const { return layout_ != nullptr && !layout_->format.empty(); }

  /// Throws Unsuitable. Returns whether the array must pass check_shape() too.
  bool check(const Element& given) const {
    // Plain numbers are left to the launch, which knows the type in the configuration that it
    // picks.
    if (is_plain_pointee_ && given.type.scalar != Scalar::other) return false;
    return check_closely(given);
  }
  /// `row` is the length of its last axis, or 0 if it has no other.
  void check_shape(const Element& given, std::size_t bytes, std::size_t row) const;

 private:
  void settle_on(std::uint32_t layout);
  void settle_on_pointee(const Layout& pointer);
  bool check_closely(const Element& given) const;

  const Signature* signature_ = nullptr;
  Type type_;
  const Layout* layout_ = nullptr;  ///< Null if it is void or unknown.
  std::uintptr_t alignment_ = 1;
  bool is_plain_pointee_ = false;
  mutable std::vector<std::pair<PyObject*, bool>> accepted_;  ///< With what check() returns.
};

}  // namespace ktune::python
