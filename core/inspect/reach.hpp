#pragma once

#include <ktune/signature.hpp>

#include "core/inspect/source_index.hpp"

namespace ktune::detail::inspect {

/// Sets `cooperates`, `names_block` and `dimensions` from all that the kernel defined at
/// `position` can reach by name, starting also from the template arguments in `kernel.name`.
/// Where it cannot tell, it errs towards reaching.
void trace_reach(const SourceIndex& index, Language language, Position position, Signature& kernel);

}  // namespace ktune::detail::inspect
