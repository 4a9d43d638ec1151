#include "core/runtime/device/identity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/runtime/device/context.hpp"

namespace ktune::detail {

const DeviceInfo* find_same_device(const std::vector<DeviceInfo>& listed,
                                   const DeviceInfo& described) {
  const auto marks = [](const DeviceInfo& device) {
    return std::tie(device.pci_address, device.type, device.name, device.vendor, device.platform);
  };
  const DeviceInfo* found = nullptr;
  std::size_t count = 0;
  for (const DeviceInfo& device : listed) {
    if (marks(device) != marks(described)) continue;
    // Only their order tells apart two of a kind whose driver gives no address.
    if (device.index == described.index) return &device;
    found = &device;
    ++count;
  }
  return count == 1 || described.type == "cpu" ? found : nullptr;
}

DeviceInfo info_like(const Backend& backend, const DeviceInfo& described) {
  if (backend.listing() == nullptr) backend.list_devices();
  if (const DeviceInfo* found = find_same_device(backend.listing()->devices, described))
    return *found;
  throw PluginFailure(
      KTUNE_ERROR_UNAVAILABLE,
      fmt::format("a worker does not see {} ({}, {}). Set the variables that choose the driver's "
                  "devices back to what they were when it started",
                  described.id, described.name, described.identity));
}

Device device_like(const Backend& backend, const DeviceInfo& described) {
  const std::vector<Device> devices = devices_of(backend);
  return *std::ranges::find(devices, info_like(backend, described).index,
                            [](const Device& device) { return device.info().index; });
}

}  // namespace ktune::detail
