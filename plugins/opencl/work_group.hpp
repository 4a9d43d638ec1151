#pragma once

#include <cstdint>
#include <optional>

#include "plugins/opencl/device.hpp"
#include "plugins/opencl/sources.hpp"

namespace ktune::plugin::opencl {

/// The largest block with which the driver accepts a launch of the kernel, if that is less than it
/// states. The kernel never runs. Only for a worker, since the trials stay queued until it ends.
std::optional<std::uint32_t> real_max_threads(cl_context context, const Device& device,
                                              cl_kernel kernel, const Sources& sources);

}  // namespace ktune::plugin::opencl
