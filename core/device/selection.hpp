#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "core/device/backend.hpp"

namespace ktune::detail {

/// Lists one back end's devices, in this process or in a worker. Throws Error if there are none.
using DeviceLister = std::function<std::vector<DeviceInfo>(const Backend&)>;

/// The device that a selector names. An empty one stands for KTUNE_DEVICE, and failing that for the
/// fastest device of the first back end that has one. Lists no more back ends than it must.
DeviceInfo select_device(std::string_view selector, const DeviceLister& list);

}  // namespace ktune::detail
