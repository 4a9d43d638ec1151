#pragma once

#include "frontend/expanded_source.hpp"
#include "frontend/host/analysis.hpp"

namespace ktune::detail::frontend::host {

/// Makes the functions that were reached keep, as they are written, two orders that a GPU has and
/// C++ does not promise:
///
/// - Arguments with effects are evaluated from left to right, and a value before its target.
/// - The lanes of a warp pass volatile accesses, and warp operations with no mask, in step. They
///   meet at numbered points, and those at the lowest number go on first. The numbers rise through
///   each function and from callee to caller, so lanes that have parted join again where a GPU's
///   do.
///
/// Returns an error if that cannot be done.
std::string keep_orders(Analysis& analysis, ExpandedSource& source);

}  // namespace ktune::detail::frontend::host
