#pragma once

#include "plugins/host/loops/read/outline.hpp"

namespace ktune::plugin::host::loops {

/// Whether code knows threadIdx.x and blockIdx.x only through the thread's place in the grid. A
/// row of threads can then run on into the next blocks, with threadIdx.x beyond blockDim.x.
bool sees_only_grid_x(const Code& code);

}  // namespace ktune::plugin::host::loops
