#pragma once

#include "plugins/host/compile/tokens.hpp"

namespace ktune::plugin::host {

/// One of the variables that a declaration declares, as positions of tokens.
struct Declarator {
  std::size_t name;
  std::size_t end;  ///< The comma or semicolon after it.
  bool initialised;
};

/// Reads a declaration from `at`, which is anywhere before its first name. Gives nothing for a
/// function, or where a name is qualified or in parentheses.
std::vector<Declarator> declared_variables(const Tokens& tokens, std::size_t at);

}  // namespace ktune::plugin::host
