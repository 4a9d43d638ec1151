#include "frontend/host/loops/tree.hpp"

namespace ktune::detail::frontend::host {

Nesting::Nesting(int& depth) : depth_(depth) {
  constexpr int deepest = 500;
  if (depth_ >= deepest)
    throw Refusal("it is nested more than " + std::to_string(deepest) + " deep");
  ++depth_;
}

Expression compose(Op op, std::string form, std::vector<Expression> operands, Sort sort) {
  std::ranges::replace(form, '$', Expression::hole);
  return {op, std::move(form), std::move(operands), sort};
}

Expression negation(Expression condition) {
  return compose(Op::other, "(!$)", {std::move(condition)});
}

Expression assignment(Expression target, const std::string& sign, Expression value) {
  Expression result = compose(Op::assignment, "($ " + sign + " $)",
                              {used_as(std::move(target), {sign != "=", true}), std::move(value)});
  result.sign = sign;
  return result;
}

Expression used_as(Expression place, Use use) {
  Expression* whole = &place;
  while (whole->op == Op::part || whole->op == Op::element) whole = whole->operands.data();
  whole->use = use;
  return place;
}

Expression Variable::place(Use use) {
  return {.op = Op::variable, .sort = sort, .is_place = true, .use = use, .variable = this};
}

Expression Variable::value() {
  Expression loaded = compose(Op::load, "$", {place({.reads = true})}, sort);
  loaded.type = type;
  return loaded;
}

bool Statement::has(std::initializer_list<Kind> kinds) const {
  return std::ranges::count(kinds, kind) > 0 ||
         std::ranges::any_of(parts, [&](const Statement& part) { return part.has(kinds); });
}

bool Statement::jumps_out(bool in_choice) const {
  if (kind == Kind::jump) return !in_choice || text == "continue";
  return kind != Kind::loop && std::ranges::any_of(parts, [&](const Statement& part) {
           return part.jumps_out(in_choice || kind == Kind::choice);
         });
}

Variable& Kernel::add(Variable variable) {
  // Calls that are read in can double them at each level.
  constexpr std::size_t most_variables = 20'000;
  if (variables.size() >= most_variables)
    throw Refusal("it needs more than " + std::to_string(most_variables) + " variables");
  variable.name = "__" + std::to_string(variables.size()) + "_" + variable.name;
  return variables.emplace_back(std::move(variable));
}

}  // namespace ktune::detail::frontend::host
