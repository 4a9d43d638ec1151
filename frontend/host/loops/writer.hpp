#pragma once

#include "frontend/host/loops/tree.hpp"

namespace ktune::detail::frontend::host {

/// The body of a function that runs all of a block's threads, or all of a row's, as planned.
std::string write_body(Kernel& kernel);

}  // namespace ktune::detail::frontend::host
