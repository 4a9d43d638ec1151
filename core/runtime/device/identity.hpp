#pragma once

// Finding a device that another process described. Its index there means nothing here.

#include "core/runtime/device/backend.hpp"

namespace ktune::detail {

/// The same hardware under the same driver, or null.
const DeviceInfo* find_same_device(const std::vector<DeviceInfo>& listed,
                                   const DeviceInfo& described);

// These throw a PluginFailure with KTUNE_ERROR_UNAVAILABLE if this process does not see it.

DeviceInfo info_like(const Backend& backend, const DeviceInfo& described);
Device device_like(const Backend& backend, const DeviceInfo& described);

}  // namespace ktune::detail
