#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "core/runtime/device/backend.hpp"

namespace ktune::detail {

/// Lists one back end's devices. Throws Error if there are none.
using DeviceLister = std::function<std::vector<DeviceInfo>(const Backend&)>;

/// How a selection reaches devices: in this process, or in workers.
struct DeviceAccess {
  DeviceLister list;
  /// For the back ends that the selection did not reach, which only an error names.
  DeviceLister list_others;
  /// Throws Error if the device gives no context. `is_last` tells that no other could stand in.
  std::function<void(const DeviceInfo&, bool is_last)> open;
  /// For another process than this, in which a selection with no rule goes by `local-rank`.
  std::optional<std::size_t> local_rank;
};

/// The device that a selection names. An empty one stands for KTUNE_DEVICE, then for CUDA_DEVICE
/// and PYOPENCL_CTX, and then for the fastest device of the first back end that has one. Lists no
/// more back ends than it must.
DeviceInfo select_device(std::string_view selection, std::optional<Precision> precision,
                         const DeviceAccess& access);

/// Warns that a device gives no context, once for each device.
void warn_of_passing_over(const DeviceInfo& device, std::string_view failure);

}  // namespace ktune::detail
