#pragma once

// The memory behind ktune.View and ktune.Buffer.

#include <cstddef>
#include <cstdint>
#include <ktune/buffer.hpp>
#include <memory>

#include "python/native/elements.hpp"

namespace ktune::python {

/// Some or all of an allocation, with the type of its elements. Use it with the GIL.
struct TypedMemory {
  /// Whose the allocation is.
  enum class Origin : std::uint8_t { ktune, application, workspace };

  /// Slices share it. Null for a view, which is on whichever device it is used on.
  std::shared_ptr<const Owned<Memory>> whole;
  void* start = nullptr;  ///< The allocation's address or handle.
  std::size_t whole_bytes = 0;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  Element element;
  Origin origin = Origin::ktune;
  mutable std::shared_ptr<const Owned<Memory>> part;  ///< What own() has made.

  /// Exactly its own bytes. Throws an InputError if the device has no handle for them.
  Memory& own() const;
};

}  // namespace ktune::python
