#pragma once

// The memory that this process's buffers have, by address or by handle.

#include <array>
#include <atomic>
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
/// Also for a part.
void forget_allocation(const void* start);

/// Where a handle's memory starts, on a device whose buffers have no addresses.
struct PlaceInBuffer {
  void* whole = nullptr;
  std::uint64_t offset = 0;
};

/// Notes that `part` is a handle to the memory from `offset` in `buffer`, which may be a part too.
void note_part(const void* part, const void* buffer, std::uint64_t offset);
/// A handle that is no such part is its own whole.
PlaceInBuffer look_up_part(const void* handle);

/// How many parts have a handle with the same hash.
inline std::atomic<std::uint32_t>& parts_like(const void* handle) {
  constexpr unsigned hash_bits = 12;
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  static constinit std::array<std::atomic<std::uint32_t>, 1U << hash_bits> counts{};
  return counts[reinterpret_cast<std::uintptr_t>(handle) * golden_ratio >> (64 - hash_bits)];
}

/// As look_up_part, for launches: a whole buffer nearly never costs a lock.
inline PlaceInBuffer place_in_buffer(const void* handle) {
  if (parts_like(handle).load(std::memory_order_relaxed) != 0) return look_up_part(handle);
  return {const_cast<void*>(handle)};
}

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
