#pragma once

#include <cstddef>
#include <cstdint>
#include <ktune/argument.hpp>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace ktune::python {

/// An argument or field that is in the host's memory.
struct HostArray {
  Argument* argument = nullptr;
  std::span<std::byte> bytes;
  std::uintptr_t alignment = 1;  ///< What its parameter needs.
  bool written = false;

  std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(bytes.data()); }
};

/// Stand-ins on a device for host arrays that a kernel cannot use where they are. Arrays that
/// overlap share one, and overlap in it in the same way. None of this needs the GIL.
class Copies {
 public:
  /// What every allocation of ktune's has.
  static constexpr std::uintptr_t full_alignment = 128;

  /// Chooses the arrays for which `is_unfit` holds, and those that overlap them. Without
  /// `has_addresses`, an argument must be the start of an allocation. Returns two arguments
  /// whose overlap no copy can keep, if there are any.
  std::optional<std::pair<const Argument*, const Argument*>> plan(
      std::span<HostArray> arrays, bool (*is_unfit)(const HostArray&), bool has_addresses);
  /// Copies them in, and puts the copies in the arguments' places.
  void make(const Device& device);
  void copy_back() const;

  bool empty() const { return groups_.empty(); }
  void clear() { groups_.clear(); }

 private:
  struct Group {
    std::span<const HostArray> arrays;  ///< By address.
    std::size_t size = 0;
    std::optional<Memory> memory;
    std::size_t shift = 0;  ///< Where the first is in the memory.

    std::size_t offset_of(const HostArray& array) const {
      return array.address() - arrays.front().address();
    }
    const HostArray& strictest() const;
  };

  std::vector<Group> groups_;
};

}  // namespace ktune::python
