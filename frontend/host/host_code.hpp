#pragma once

#include "frontend/expanded_source.hpp"
#include "frontend/host/analysis.hpp"

namespace ktune::detail::frontend::host {

/// What Clang made of a source.
struct ParsedSource {
  const std::vector<const clang::Decl*>& declarations;
  const Analysis& analysis;                ///< It has reached all that the kernels need.
  const std::vector<std::size_t>& errors;  ///< Tokens.
  bool has_all_kernels;                    ///< If not, any device function may be needed.
};

/// Takes out what the kernels do not need and the host back end could not compile or should not
/// run: host code, and whatever else has errors and no kernel reaches. A source with no sign of
/// host code is left whole.
void drop_host_code(const ParsedSource& parsed, ExpandedSource& source);

}  // namespace ktune::detail::frontend::host
