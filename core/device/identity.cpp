#include "core/device/identity.hpp"

#include <fmt/core.h>

#include "core/device/context.hpp"

namespace ktune::detail {

Device device_like(const Backend& backend, const DeviceInfo& described) {
  for (const Device& device : devices_of(backend)) {
    if (device.info().index == described.index) return device;
  }
  throw DeviceError(
      fmt::format("the worker does not see device {} of {}", described.index, backend.name()));
}

}  // namespace ktune::detail
