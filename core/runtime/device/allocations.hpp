#pragma once

// The memory that this process's buffers have, by address.

#include <cstdint>
#include <functional>
#include <optional>

namespace ktune::detail {

class DeviceState;

struct Allocation {
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  std::size_t element_bytes = 0;  ///< 0 if it is not known.
};

void note_allocation(const DeviceState& device, const Allocation& allocation);
void forget_allocation(const void* start);

/// The Memory of the device's back end that holds the address.
std::optional<Allocation> own_allocation(const DeviceState& device, std::uintptr_t address);

/// What the driver says holds it. That may be a pool of the application's, with many arrays in it.
std::optional<Allocation> driver_allocation(DeviceState& device, std::uintptr_t address);

/// Calls `copy` with an offset and a length for each part of those bytes that lies in one
/// allocation. A pointer to the end of one array may make it one with the next, but no driver
/// copies across that.
void for_each_allocation(DeviceState& device, const void* memory, std::uint64_t offset,
                         std::uint64_t bytes,
                         const std::function<void(std::uint64_t, std::uint64_t)>& copy);

}  // namespace ktune::detail
