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
};

Element to_element(nb::handle details);

/// What a parameter is or points to, or what a variable holds, less any array's dimensions.
/// Use it with the GIL.
class Expected {
 public:
  Expected(const Signature& signature, const Parameter& parameter);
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
  bool check_closely(const Element& given) const;

  const Signature* signature_;
  Type type_;
  const Layout* layout_ = nullptr;  ///< Null if it is void or unknown.
  std::uintptr_t alignment_ = 1;
  bool is_plain_pointee_ = false;
  mutable std::vector<std::pair<PyObject*, bool>> accepted_;  ///< With what check() returns.
};

}  // namespace ktune::python
