#pragma once

#include <cstddef>
#include <ktune/buffer.hpp>
#include <list>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "python/native/array_use.hpp"
#include "python/native/copies.hpp"

namespace ktune::python {

/// The arrays of all a step's launches. It keeps them alive. A host array that the device cannot
/// use gets one copy, which all the launches and all its slices share.
class StepArrays {
 public:
  /// With `copies_all`, host arrays are copied even on the host, which aligns them.
  StepArrays(const Home& home, std::optional<void*> stream, bool copies_all)
      : use_(home, stream), copies_(copies_all || home.space != Space::host) {}
  StepArrays(const StepArrays&) = delete;
  StepArrays& operator=(const StepArrays&) = delete;

  // These need the GIL.

  ArrayUse& use() { return use_; }
  void keep(const void* address, PyObject* array) { kept_.try_emplace(address, nb::borrow(array)); }
  bool copies() const { return copies_; }
  /// Settles which of them are to share a copy.
  void add(std::span<HostArray> arrays);
  /// Points its argument to what the device is to use, after copying if need be. Throws Unsuitable.
  void place(const HostArray& array);

  // These need no GIL.

  /// Whether copying might mend an InputError.
  bool has_less_aligned_arrays() const { return is_less_aligned_; }
  /// For another launch with the same arrays.
  void copy_again() const;
  void copy_back(void* stream) const;

 private:
  struct Copy {
    std::span<std::byte> host;
    std::unique_ptr<Owned<Memory>> memory;  ///< Null until it is needed.
    std::vector<std::span<std::byte>> written;
  };

  Copy* overlapping(std::span<std::byte> bytes);

  std::list<Copy> made_;
  std::unordered_map<const void*, nb::object> kept_;
  ArrayUse use_;  ///< It has parts of the two above.
  bool copies_;
  bool is_less_aligned_ = false;
};

}  // namespace ktune::python
