#pragma once

#include "frontend/host/loops/tree.hpp"

namespace ktune::detail::frontend::host {

/// Whether code knows threadIdx.x and blockIdx.x only through the thread's place in the grid. A
/// row of threads can then run on into the next blocks, with threadIdx.x beyond blockDim.x.
bool sees_only_grid_x(const Expression& code);

}  // namespace ktune::detail::frontend::host
