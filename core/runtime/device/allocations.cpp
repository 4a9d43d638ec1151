#include "core/runtime/device/allocations.hpp"

#include <pthread.h>

#include <map>
#include <mutex>

#include "core/runtime/device/context.hpp"

namespace ktune::detail {
namespace {

struct Allocations {
  std::mutex mutex;
  std::map<std::uintptr_t, std::pair<const Backend*, Allocation>> by_start;
  std::map<const void*, PlaceInBuffer> parts;
};

Allocations& allocations() {
  // Never destroyed, since a buffer may be static.
  static Allocations& all = []() -> Allocations& {
    const auto unlock = [] { allocations().mutex.unlock(); };
    pthread_atfork([] { allocations().mutex.lock(); }, unlock, unlock);
    return *new Allocations;
  }();
  return all;
}

}  // namespace

void note_allocation(const DeviceState& device, const Allocation& allocation) {
  if (device.backend().has(KTUNE_PLUGIN_OPAQUE_MEMORY)) return;
  const std::scoped_lock lock(allocations().mutex);
  allocations().by_start[allocation.start] = {&device.backend(), allocation};
}

void forget_allocation(const void* start) {
  const std::scoped_lock lock(allocations().mutex);
  allocations().by_start.erase(reinterpret_cast<std::uintptr_t>(start));
  if (allocations().parts.erase(start) != 0) --parts_like(start);
}

void note_part(const void* part, const void* buffer, std::uint64_t offset) {
  PlaceInBuffer place = place_in_buffer(buffer);
  place.offset += offset;
  const std::scoped_lock lock(allocations().mutex);
  if (allocations().parts.insert_or_assign(part, place).second) ++parts_like(part);
}

PlaceInBuffer look_up_part(const void* handle) {
  const std::scoped_lock lock(allocations().mutex);
  const auto part = allocations().parts.find(handle);
  return part == allocations().parts.end() ? PlaceInBuffer{const_cast<void*>(handle)}
                                           : part->second;
}

std::optional<Allocation> own_allocation(const DeviceState& device, std::uintptr_t address) {
  const std::scoped_lock lock(allocations().mutex);
  const auto next = allocations().by_start.upper_bound(address);
  if (next == allocations().by_start.begin()) return std::nullopt;
  const auto& [backend, allocation] = std::prev(next)->second;
  return backend == &device.backend() && address < allocation.end ? std::optional(allocation)
                                                                  : std::nullopt;
}

std::optional<Allocation> driver_allocation(DeviceState& device, std::uintptr_t address) {
  const auto find = device.plugin().find_allocation;
  if (find == nullptr) return std::nullopt;
  void* start = nullptr;
  std::size_t size = 0;
  if (ktune_error* error =
          find(device.context(), reinterpret_cast<const void*>(address), &start, &size)) {
    error->release(error);
    return std::nullopt;
  }
  return Allocation{reinterpret_cast<std::uintptr_t>(start),
                    reinterpret_cast<std::uintptr_t>(start) + size};
}

void for_each_allocation(DeviceState& device, const void* memory, std::uint64_t offset,
                         std::uint64_t bytes,
                         const std::function<void(std::uint64_t, std::uint64_t)>& copy) {
  const bool has_addresses = !device.backend().has(KTUNE_PLUGIN_OPAQUE_MEMORY);
  while (bytes != 0) {
    const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(memory) + offset;
    const std::optional<Allocation> known =
        has_addresses ? driver_allocation(device, address) : std::nullopt;
    const std::uint64_t part = known && known->end > address
                                   ? std::min<std::uint64_t>(bytes, known->end - address)
                                   : bytes;
    copy(offset, part);
    offset += part;
    bytes -= part;
  }
}

}  // namespace ktune::detail
