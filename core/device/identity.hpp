#pragma once

#include "core/device/backend.hpp"

namespace ktune::detail {

/// This process's device that another process described so. Throws DeviceError if it sees none.
Device device_like(const Backend& backend, const DeviceInfo& described);

}  // namespace ktune::detail
