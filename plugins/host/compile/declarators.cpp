#include "plugins/host/compile/declarators.hpp"

namespace ktune::plugin::host {
namespace {

/// Skips "struct Name", and its body if it has one.
std::size_t skip_class(const Tokens& tokens, std::size_t at) {
  ++at;
  while (tokens.skip_attribute(at) != at) at = tokens.skip_attribute(at);
  if (tokens.is_word(at)) ++at;
  return tokens[at] == "{" ? tokens.next(at) : at;
}

}  // namespace

std::vector<Declarator> declared_variables(const Tokens& tokens, std::size_t at) {
  std::vector<Declarator> variables;
  Declarator current{};
  int angles = 0;
  while (at < tokens.size()) {
    if (tokens[at] == "<") ++angles;
    if (tokens[at] == ">" && angles > 0) --angles;

    if (tokens[at] == ";" || (tokens[at] == "," && angles == 0)) {
      if (current.name == 0 || tokens[current.name - 1] == "::") return {};
      current.end = at;
      variables.push_back(current);
      if (tokens[at] == ";") return variables;
      current = {};
    } else if (angles > 0 || current.initialised) {
      // Template arguments and initialisers declare nothing.
    } else if (tokens.skip_attribute(at) != at) {
      at = tokens.skip_attribute(at);
      continue;
    } else if (tokens.is_any(at, {"struct", "class", "union", "enum"})) {
      at = skip_class(tokens, at);
      current = {};
      continue;
    } else if (tokens.is_any(at, {"decltype", "__typeof__"})) {
      ++at;
    } else if (tokens.is_any(at, {"(", ":", "operator"})) {
      return {};
    } else if (tokens.is_any(at, {"=", "{"})) {
      current.initialised = true;
    } else if (tokens.is_word(at)) {
      current.name = at;
    }
    at = tokens.next(at);
  }
  return {};
}

}  // namespace ktune::plugin::host
