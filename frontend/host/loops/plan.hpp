#pragma once

#include "frontend/host/loops/tree.hpp"

namespace ktune::detail::frontend::host {

/// Gives each statement its place and each variable its home. Throws Refusal if a barrier is under
/// a condition that may differ between threads.
void plan(Kernel& kernel);

/// Whether the loops of the statements from `begin` up to `end` can test this condition themselves.
bool can_filter(const Expression& condition, int begin, int end, const Kernel& kernel);

/// Whether a statement is `if (...) return;`.
bool is_guard(const Statement& statement);

}  // namespace ktune::detail::frontend::host
