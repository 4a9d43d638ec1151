#pragma once

#include "plugins/host/loops/read/outline.hpp"

namespace ktune::plugin::host::loops {

/// Numbers the statements, and notes each variable's scope, where it may be written, and whether
/// its address may be kept. A write that this misses does not compile, as the loops name what they
/// take for unchanging as const.
void note_uses(Kernel& kernel, const Outline& outline);

}  // namespace ktune::plugin::host::loops
