#pragma once

#include "frontend/launches/other_uses.hpp"

namespace ktune::detail::frontend {

/// Follows values through the names outside functions, to code that is not read as host code.
/// Other files get them as `exports`. Where device code gets a number of the host's, which no trial
/// changes, that is one of its `other_uses`.
void find_exports(const Parsed& parsed, const HostCode& host, TermReader& terms, Leaves& leaves);

}  // namespace ktune::detail::frontend
