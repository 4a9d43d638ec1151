#pragma once

#include "frontend/host/loops/tree.hpp"

namespace ktune::detail::frontend::host {

/// Gives each loop `for (int i = OWN; ...; i += SHARED)` a counter that all threads share, so that
/// they can go through it side by side. Needs the uses noted, before and again after.
void count_strides(Kernel& kernel);

}  // namespace ktune::detail::frontend::host
