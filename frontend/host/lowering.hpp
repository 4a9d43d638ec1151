#pragma once

#include "core/work/source/lowering.hpp"

namespace ktune::detail::frontend::host {

/// Errors in the source stay in the result, for the real compiler to report.
Lowering lower(const LowerRequest& request);

}  // namespace ktune::detail::frontend::host
