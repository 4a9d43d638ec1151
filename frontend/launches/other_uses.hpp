#pragma once

#include <span>

#include "frontend/launches/terms.hpp"

namespace ktune::detail::frontend {

struct HostCode {
  std::vector<const clang::FunctionDecl*> functions;
  HostCalls calls;
  std::set<std::size_t> launch_inputs;  ///< The leaves that the shape of any launch comes from.
};

/// Adds to `other_uses` each place that a leaf's value reaches, unless that is a launch, a message
/// about one, or a step on the way that the terms follow. The leaves must have their `host_uses`.
void find_other_uses(const Parsed& parsed, const HostCode& host, TermReader& terms, Leaves& leaves);

}  // namespace ktune::detail::frontend
