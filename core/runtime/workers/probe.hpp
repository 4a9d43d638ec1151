#pragma once

// Trying a device in a worker, where a broken driver can do no harm.

#include <optional>
#include <string>

#include "core/runtime/workers/toolchain.hpp"

namespace ktune::detail {

struct Probed {
  std::optional<std::uint64_t> free_bytes;
  std::vector<std::int32_t> output;
};
KTUNE_FIELDS(Probed, v.free_bytes, v.output)

/// Opens a device and closes it again. Given a binary, also launches its kernel, in blocks of
/// `block` threads, on a buffer that holds `input`.
struct ProbeDevice {
  static constexpr Operation operation = Operation::probe_device;
  using Reply = Probed;
  std::uint32_t index = 0;  ///< Among the devices that the toolchain lists.
  std::string code;
  std::string symbol;
  std::uint32_t block = 1;
  std::vector<std::int32_t> input;
  DeviceInfo device;  ///< The toolchain fills it in, since a worker may count differently.
};
KTUNE_FIELDS(ProbeDevice, v.device, v.code, v.symbol, v.block, v.input)

/// The worker's side.
Probed probe_here(const Backend& backend, const ProbeDevice& request);

/// Calls `body` with each device's position in the list, side by side for different hardware. A GPU
/// in exclusive mode would refuse the second of two back ends that open it at once.
void for_each_device(const std::vector<DeviceInfo>& devices,
                     const std::function<void(std::size_t)>& body);

/// Fills in free_bytes or failure.
void probe_in_worker(Toolchain& toolchain, DeviceInfo& device);

}  // namespace ktune::detail
