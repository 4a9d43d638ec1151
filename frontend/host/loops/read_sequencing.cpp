// The part of FunctionReader that keeps the order of evaluation where statements come out of an
// expression.
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/host/loops/reader.hpp"

namespace ktune::detail::frontend::host {
namespace {

/// A lockstep before a load adds nothing if only loads have run since the last one.
void drop_needless_lockstep(Statements& out) {
  for (auto each = out.rbegin(); each != out.rend(); ++each) {
    if (each->follows_load) {
      out.erase(std::next(each).base());
      return;
    }
    if (each->kind != Kind::declaration ||
        each->variable->initialiser.any(
            [](const Expression& part) { return part.use.writes || part.op == Op::call; }))
      break;
  }
  out.push_back({Kind::lockstep});
}

}  // namespace

std::vector<Expression> FunctionReader::read_all(const std::vector<const clang::Expr*>& expressions,
                                                 Statements& out, bool in_order) {
  std::vector<Expression> results;
  std::size_t settled = 0;
  for (const clang::Expr* expression : expressions) {
    Statements before;
    Expression result = read(expression, before);
    for (; (in_order || !before.empty()) && settled < results.size(); ++settled)
      results[settled] = settle(std::move(results[settled]), expressions[settled]->getType(), out);
    const bool loads_first = !before.empty() && before[0].kind == Kind::lockstep &&
                             before.size() > 2 && before[2].follows_load;
    if (loads_first) drop_needless_lockstep(out);
    out.insert(out.end(), std::make_move_iterator(before.begin() + (loads_first ? 1 : 0)),
               std::make_move_iterator(before.end()));
    results.push_back(std::move(result));
  }
  return results;
}

/// All lanes finish what comes before a volatile access, and all finish the access, before any goes
/// on. That is what code which counts on lockstep can see of it.
Expression FunctionReader::in_lockstep(Expression access, const clang::Expr& source,
                                       Statements& out) {
  const bool is_load = access.op == Op::load;
  if (source.refersToBitField()) throw Refusal("it stores to a volatile bit-field");
  if (!is_load) access.operands[0] = settle_part(std::move(access.operands[0]), out);
  out.push_back({Kind::lockstep});
  // The value of a store is kept, so that using it does not read the memory again.
  Variable& value = add_variable({}, source.getType().getCanonicalType().getUnqualifiedType());
  if (is_load || source.isPRValue()) {
    access.effects |= effect::acts;
    value.is_const = true;
    initialise(value, std::move(access), out);
  } else {
    Expression target = access.operands[0];
    if (access.sign == "=") {
      initialise(value, std::move(access.operands[1]), out);
    } else {
      Expression old = compose(Op::load, "$", {used_as(target, {.reads = true})});
      old.effects = effect::acts;
      initialise(value, std::move(old), out);
      access.operands[0] = value.place({true, true});
      out.push_back({Kind::expression, std::move(access)});
    }
    out.push_back({Kind::expression, assignment(std::move(target), "=", value.value())});
  }
  out.push_back({.kind = Kind::lockstep, .follows_load = is_load});
  return source.isPRValue() ? value.value() : value.place({.reads = true});
}

/// For an operand that may be skipped.
Expression FunctionReader::read_optional(const clang::Expr* expression, Statements& out) {
  const llvm::SaveAndRestore<int> depth(optional_depth_, optional_depth_ + 1);
  return read(expression, out);
}

Expression FunctionReader::read_logical(const clang::BinaryOperator& operation, Statements& out) {
  const std::string sign = operation.getOpcodeStr().str();
  Statement branch{Kind::branch, {}, spelling_of(operation.getLHS()), {}, Statements(2)};
  Statements& arm = branch.parts[0].parts;
  Expression left = read(operation.getLHS(), out), right = read_optional(operation.getRHS(), arm);
  if (arm.empty()) {
    Expression result =
        compose(Op::binary, "($ " + sign + " $)", {std::move(left), std::move(right)});
    result.sign = sign;
    return result;
  }
  Variable& result = add_variable({}, operation.getType());
  initialise(result, std::move(left), out);
  branch.code = sign == "&&" ? result.value() : negation(result.value());
  arm.push_back({Kind::expression, assignment(result.place(), "=", std::move(right))});
  out.push_back(std::move(branch));
  return result.value();
}

Expression FunctionReader::read_conditional(const clang::ConditionalOperator& choice,
                                            Statements& out) {
  Statement branch{
      Kind::branch, read(choice.getCond(), out), spelling_of(choice.getCond()), {}, Statements(2)};
  bool is_taken = false;
  if (branch.code.op == Op::constant &&
      choice.getCond()->EvaluateAsBooleanCondition(is_taken, function_->getASTContext()))
    return read(is_taken ? choice.getTrueExpr() : choice.getFalseExpr(), out);
  std::array values{read_optional(choice.getTrueExpr(), branch.parts[0].parts),
                    read_optional(choice.getFalseExpr(), branch.parts[1].parts)};
  if (branch.parts[0].parts.empty() && branch.parts[1].parts.empty())
    return compose(Op::conditional, "($ ? $ : $)",
                   {std::move(branch.code), std::move(values[0]), std::move(values[1])});

  const clang::QualType type = choice.getType().getCanonicalType().getUnqualifiedType();
  Variable* result = nullptr;
  if (!type->isVoidType()) {
    const auto is_only_read = [](const Expression& value) {
      return !value.any([](const Expression& part) {
        return part.is_place && (part.use.keeps || part.use.writes || part.use.returns);
      });
    };
    if (!type.isTrivialType(function_->getASTContext()) || type->isArrayType() ||
        (choice.isGLValue() && !std::ranges::all_of(values, is_only_read)))
      throw Refusal("it waits or calls a lambda in " + spelling_of(&choice));
    result = &add_variable({}, type);
    initialise(*result, {}, out);
  }
  for (std::size_t arm = 0; arm < 2; ++arm) {
    Expression& value = values[arm];
    branch.parts[arm].parts.push_back(
        {Kind::expression, result == nullptr ? std::move(value)
                                             : assignment(result->place(), "=", std::move(value))});
  }
  out.push_back(std::move(branch));
  if (result == nullptr) return {Op::constant, "void()"};
  return choice.isGLValue() ? result->place({.reads = true}) : result->value();
}

}  // namespace ktune::detail::frontend::host
