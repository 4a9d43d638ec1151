#pragma once

#include "plugins/host/loops/read/outline.hpp"

namespace ktune::plugin::host::loops {

/// The body of a function that runs all of a block's threads, or all of a row's, as planned.
std::string write_body(Kernel& kernel, const Outline& outline);

}  // namespace ktune::plugin::host::loops
