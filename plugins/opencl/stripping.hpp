#pragma once

#include "plugins/opencl/binary.hpp"

namespace ktune::plugin::opencl {

/// Without its sources, and without the folders that its driver compiled in.
Binary stripped(Binary binary);

}  // namespace ktune::plugin::opencl
