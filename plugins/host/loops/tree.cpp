#include "plugins/host/loops/tree.hpp"

#include <algorithm>

namespace ktune::plugin::host::loops {

bool Statement::has(std::initializer_list<Kind> kinds) const {
  return std::ranges::count(kinds, kind) > 0 ||
         std::ranges::any_of(parts, [&](const Statement& part) { return part.has(kinds); });
}

bool Statement::jumps_out(bool in_choice) const {
  if (kind == Kind::jump) return !in_choice || code[0] == "continue";
  return kind != Kind::loop && std::ranges::any_of(parts, [&](const Statement& part) {
           return part.jumps_out(in_choice || kind == Kind::choice);
         });
}

Variable& Kernel::add(Declaration declaration) {
  // Calls that are read in can double them at each level.
  constexpr std::size_t most_variables = 20'000;
  if (variables.size() >= most_variables)
    throw Refusal("it needs more than " + std::to_string(most_variables) + " variables");
  declaration.name = "__" + std::to_string(variables.size()) + "_" + declaration.name;
  return variables.emplace_back(Variable{std::move(declaration)});
}

}  // namespace ktune::plugin::host::loops
