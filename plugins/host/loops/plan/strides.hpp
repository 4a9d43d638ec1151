#pragma once

#include "plugins/host/loops/read/outline.hpp"

namespace ktune::plugin::host::loops {

/// Gives each loop `for (int i = OWN; ...; i += SHARED)` a counter that all threads share, so that
/// they can go through it side by side. Needs the uses noted, before and again after.
void count_strides(Kernel& kernel, const Outline& outline);

}  // namespace ktune::plugin::host::loops
