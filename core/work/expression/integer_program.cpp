#include "core/work/expression/integer_program.hpp"

#include <algorithm>

#include "core/work/expression/syntax.hpp"

namespace ktune::detail {

std::optional<IntegerProgram> IntegerProgram::compile(const Expression& expression,
                                                      std::span<const std::string> inputs,
                                                      const Scope& constants) {
  expr::Syntax syntax;
  expr::parse(expression.text(), syntax);
  expr::resolve(syntax);
  IntegerProgram program;
  if (!program.add(syntax.root, {inputs, constants}, 0)) return std::nullopt;
  return program;
}

bool IntegerProgram::add(const expr::Node& node, const Names& names, std::size_t depth) {
  using Kind = expr::Node::Kind;
  if (depth == most_depth) return false;
  if (node.kind == Kind::constant && node.constant.kind == expr::Datum::Kind::integer) {
    steps_.push_back({Code::constant, node.constant.whole});
    return true;
  }
  if (node.kind == Kind::name) {
    if (const auto input = std::ranges::find(names.inputs, node.token);
        input != names.inputs.end()) {
      steps_.push_back({Code::input, input - names.inputs.begin()});
      return true;
    }
    const Value* value = names.constants.find(node.token);
    const auto* whole = value != nullptr ? std::get_if<std::int64_t>(&value->variant()) : nullptr;
    if (whole != nullptr) steps_.push_back({Code::constant, *whole});
    return whole != nullptr;
  }
  if (node.kind == Kind::sign && node.token != "~") {
    steps_.push_back({Code::constant, 0});
    if (!add(node.children[0], names, depth + 1)) return false;
    steps_.push_back({node.token == "-" ? Code::subtract : Code::add});
    return true;
  }
  if (node.kind != Kind::chain || !add(node.children[0], names, depth)) return false;
  constexpr std::pair<expr::Operator, Code> codes[] = {{expr::Operator::add, Code::add},
                                                       {expr::Operator::subtract, Code::subtract},
                                                       {expr::Operator::multiply, Code::multiply},
                                                       {expr::Operator::floor_divide, Code::divide},
                                                       {expr::Operator::modulo, Code::modulo}};
  for (const expr::Node& child : std::span(node.children).subspan(1)) {
    const auto* code =
        std::ranges::find(codes, child.joint, &std::pair<expr::Operator, Code>::first);
    if (code == std::end(codes) || !add(child, names, depth + 1)) return false;
    steps_.push_back({code->second});
  }
  return true;
}

inline std::int64_t IntegerProgram::apply(Code code, std::int64_t left, std::int64_t right) {
  if (left == unknown || right == unknown) return unknown;
  std::int64_t result = 0;
  if (code == Code::multiply)
    return __builtin_mul_overflow(left, right, &result) ? unknown : result;
  if (code == Code::add) return __builtin_add_overflow(left, right, &result) ? unknown : result;
  if (code == Code::subtract)
    return __builtin_sub_overflow(left, right, &result) ? unknown : result;
  if (right == 0) return unknown;
  // Python rounds a quotient down.
  const std::int64_t rest = left % right;
  const bool is_rounded_up = rest != 0 && (rest < 0) != (right < 0);
  if (code == Code::divide) return left / right - (is_rounded_up ? 1 : 0);
  return is_rounded_up ? rest + right : rest;
}

std::int64_t IntegerProgram::run(const std::int64_t* inputs) const {
  std::int64_t below[most_depth];
  std::size_t depth = 0;
  std::int64_t top = 0;
  for (const Step& step : steps_) {
    if (step.code > Code::input) {
      // NOLINTNEXTLINE(clang-analyzer-*): an operator's two operands precede it.
      top = apply(step.code, below[--depth], top);
    } else {
      below[depth++] = top;
      top = step.code == Code::input ? inputs[step.operand] : step.operand;
    }
  }
  return top;
}

std::optional<IntegerProgram::Affine> IntegerProgram::as_affine() const {
  std::vector<Affine> stack;
  for (const Step& step : steps_) {
    if (step.code <= Code::input) {
      stack.push_back(step.code == Code::input
                          ? Affine{static_cast<std::size_t>(step.operand), 1, 0}
                          : Affine{0, 0, step.operand});
      continue;
    }
    Affine right = stack.back();
    stack.pop_back();
    Affine& left = stack.back();
    if (step.code == Code::add || step.code == Code::subtract) {
      if (left.scale == 0) left.input = right.input;
      if (right.scale != 0 && left.input != right.input) return std::nullopt;
      left.scale = apply(step.code, left.scale, right.scale);
    } else if (step.code == Code::multiply) {
      if (right.scale != 0) std::swap(left, right);
      if (right.scale != 0) return std::nullopt;
      left.scale = apply(step.code, left.scale, right.offset);
    } else if (left.scale != 0 || right.scale != 0) {
      return std::nullopt;
    }
    left.offset = apply(step.code, left.offset, right.offset);
    if (left.scale == unknown || left.offset == unknown) return std::nullopt;
  }
  return stack.back();
}

}  // namespace ktune::detail
