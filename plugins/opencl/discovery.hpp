#pragma once

#include <string>
#include <vector>

#include "plugins/opencl/device.hpp"

namespace ktune::plugin::opencl {

/// The devices of every platform that works, GPUs first, in an order that does not depend on the
/// loader's. They live as long as the process. With none, fails as KTUNE_ERROR_UNAVAILABLE.
const std::vector<Device>& devices();

/// The first device with that target, or fails as KTUNE_ERROR_UNKNOWN_TARGET.
const Device& device_for(const std::string& target);

}  // namespace ktune::plugin::opencl
