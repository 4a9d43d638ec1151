#include "core/work/expression/evaluator.hpp"

#include <ktune/detail/single.hpp>

#include "core/work/expression/arithmetic.hpp"
#include "core/work/expression/builtins.hpp"
#include "core/work/expression/sequences.hpp"

namespace ktune::detail::expr {
namespace {

using Kind = Node::Kind;

constexpr Datum unbound{.kind = Datum::Kind::unbound};

[[noreturn, gnu::cold]] void fail_unbound(const Node& node) {
  throw Fault(fmt::format("the name \"{}\" is not defined", node.token), node.token);
}

}  // namespace

inline Datum Evaluator::look_up(const Node& node) const {
  const Value* found = scope_.find(node.token);
  if (found == nullptr) fail_unbound(node);
  const Value::Variant& held = found->variant();
  if (const auto* whole = std::get_if<std::int64_t>(&held)) return make_integer(*whole);
  if (const auto* real = std::get_if<double>(&held)) return make_real(*real);
  if (const auto* flag = std::get_if<bool>(&held)) return make_boolean(*flag);
  if (const std::optional<double> single = single_in(*found)) return make_real(*single);
  return make_text(std::get<std::string>(held));
}

// Most nodes are leaves, so these are handled in the caller.
inline Datum Evaluator::value(const Node& node) {
  workspace_.spend(1);
  if (node.kind == Kind::constant) return node.constant;
  return node.kind == Kind::name ? look_up(node) : compound(node);
}

Datum Evaluator::run(const Syntax& syntax) {
  locals_ = workspace_.allocate(syntax.slots);
  const Datum result = value(syntax.root);
  at_ = nullptr;
  return result;
}

Datum Evaluator::compound(const Node& node) {
  switch (node.kind) {
    case Kind::local:
      if (locals_[node.slot].kind == Datum::Kind::unbound) fail_unbound(node);
      return locals_[node.slot];
    case Kind::chain:
      return chain(node);
    case Kind::comparison:
      return comparison(node);
    case Kind::conjunction:
      return first_with_truth(node, false);
    case Kind::disjunction:
      return first_with_truth(node, true);
    case Kind::negation:
      return make_boolean(!value(node.children[0]).truth());
    case Kind::sign: {
      const Datum operand = value(node.children[0]);
      at_ = node.token.data();
      return apply_sign(node.token[0], operand);
    }
    case Kind::conditional:
      return value(node.children[value(node.children[1]).truth() ? 0 : 2]);
    case Kind::list:
      return make_sequence(Datum::Kind::list, values(node));
    case Kind::tuple:
      return make_sequence(Datum::Kind::tuple, values(node));
    case Kind::call:
      return call(node);
    default:
      return comprehension(node, std::nullopt);
  }
}

Datum Evaluator::chain(const Node& node) {
  Datum result = value(node.children[0]);
  for (const Node& operand : std::span(node.children).subspan(1)) {
    const Datum right = value(operand);
    at_ = operand.joint_token.data();
    result = result.is_number() && right.is_number() && operand.joint != Operator::index
                 ? calculate(operand.joint, result, right)
                 : combine(operand.joint, operand.joint_token, result, right, workspace_);
  }
  return result;
}

Datum Evaluator::comparison(const Node& node) {
  Datum left = value(node.children[0]);
  for (const Node& operand : std::span(node.children).subspan(1)) {
    const Datum right = value(operand);
    at_ = operand.joint_token.data();
    if (!compare(operand.joint, left, right, workspace_)) return make_boolean(false);
    left = right;
  }
  return make_boolean(true);
}

Datum Evaluator::first_with_truth(const Node& node, bool truth) {
  Datum result = unbound;
  for (const Node& operand : node.children) {
    result = value(operand);
    if (result.truth() == truth) break;
  }
  return result;
}

std::span<const Datum> Evaluator::values(const Node& node) {
  const auto items = workspace_.allocate(node.children.size());
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = value(node.children[i]);
  return items;
}

Datum Evaluator::call(const Node& node) {
  const bool generates = !node.children.empty() && node.children[0].kind == Kind::generator;
  const Datum generated =
      generates ? comprehension(node.children[0], node.builtin->stops_at) : unbound;
  const auto arguments = generates ? std::span(&generated, 1) : values(node);
  at_ = node.token.data();
  return node.builtin->call(arguments, workspace_);
}

Datum Evaluator::comprehension(const Node& node, std::optional<bool> stops_at) {
  for (const Node& clause : node.children) {
    if (clause.kind == Kind::loop) assign(clause.children[0], unbound);
  }
  Harvest harvest{.stops_at = stops_at};
  run_clause(node, 1, harvest);
  const auto items = workspace_.allocate(harvest.items.size());
  std::ranges::copy(harvest.items, items.begin());
  return make_sequence(Datum::Kind::list, items);
}

void Evaluator::run_clause(const Node& node, std::size_t index, Harvest& harvest) {
  if (index == node.children.size()) {
    harvest.items.push_back(value(node.children[0]));
    harvest.stopped = harvest.stops_at == harvest.items.back().truth();
    at_ = node.token.data();
    check_size(harvest.items.size());
    return;
  }
  const Node& clause = node.children[index];
  const Datum operand = value(clause.children.back());
  if (clause.kind == Kind::filter) {
    if (operand.truth()) run_clause(node, index + 1, harvest);
    return;
  }
  at_ = clause.token.data();
  const Sequence items(operand, workspace_);
  for (std::size_t i = 0; i < items.size() && !harvest.stopped; ++i) {
    at_ = clause.token.data();
    assign(clause.children[0], items[i]);
    run_clause(node, index + 1, harvest);
  }
}

void Evaluator::assign(const Node& target, Datum item) {
  workspace_.spend(1);
  if (target.kind == Kind::local) {
    locals_[target.slot] = item;
  } else if (item.kind == Datum::Kind::unbound) {
    for (const Node& part : target.children) assign(part, item);
  } else {
    const Sequence parts(item, workspace_);
    if (parts.size() != target.children.size()) {
      throw Fault(fmt::format("cannot unpack {} items into {} names", parts.size(),
                              target.children.size()));
    }
    for (std::size_t i = 0; i < parts.size(); ++i) assign(target.children[i], parts[i]);
  }
}

}  // namespace ktune::detail::expr
