#pragma once

#include "frontend/expanded_source.hpp"
#include "frontend/host/analysis.hpp"

namespace ktune::detail::frontend::host {

/// Takes out what the kernels do not need and the host back end could not compile or should not
/// run: a program's host code, and functions with errors that no kernel reaches. A source with
/// neither is left whole. `errors` are tokens, and the analysis has reached all that is needed.
void drop_host_code(const std::vector<const clang::Decl*>& declarations, const Analysis& analysis,
                    const std::vector<std::size_t>& errors, ExpandedSource& source);

}  // namespace ktune::detail::frontend::host
