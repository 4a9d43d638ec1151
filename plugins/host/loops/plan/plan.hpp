#pragma once

#include "plugins/host/loops/read/outline.hpp"

namespace ktune::plugin::host::loops {

/// Gives each statement its place and each variable its home. Throws Refusal if a barrier is under
/// a condition that may differ between threads.
void plan(Kernel& kernel, const Outline& outline);

/// Whether the loops of the statements from `begin` up to `end` can test this condition themselves.
bool can_filter(const Code& condition, int begin, int end, const Kernel& kernel,
                const Outline& outline);

/// Whether a statement is `if (...) return;`.
bool is_guard(const Statement& statement);

}  // namespace ktune::plugin::host::loops
