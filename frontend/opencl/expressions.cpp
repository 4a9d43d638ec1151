// Expressions but for operators and calls. Parentheses stay as written, and whatever takes the
// place of an operator binds at least as tightly, so precedence is kept.

#include <fmt/format.h>

#include "base/text.hpp"
#include "frontend/opencl/translator.hpp"

namespace ktune::detail::frontend::opencl {

std::string Translator::expression(const Expr& expression) {
  using llvm::dyn_cast;
  if (const auto known = evaluated_.find(&expression); known != evaluated_.end())
    return known->second;
  if (expression.getExprLoc().isValid()) place_ = expression.getExprLoc();
  if (is_constant_ ||
      llvm::isa<clang::IntegerLiteral, clang::FloatingLiteral, clang::CharacterLiteral,
                clang::CXXBoolLiteralExpr, clang::UnaryExprOrTypeTraitExpr, clang::OffsetOfExpr,
                clang::TypeTraitExpr>(expression)) {
    if (std::optional<std::string> constant = folded(expression)) return std::move(*constant);
  }
  if (const auto* cast = dyn_cast<clang::CastExpr>(&expression)) return conversion(*cast);
  if (const auto* use = dyn_cast<clang::DeclRefExpr>(&expression)) return reference(*use);
  if (const auto* both = dyn_cast<clang::BinaryOperator>(&expression)) return binary(*both);
  if (const auto* one = dyn_cast<clang::UnaryOperator>(&expression)) return unary(*one);
  if (const auto* called = dyn_cast<clang::CallExpr>(&expression)) return call(*called);
  if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(&expression))
    return subscript(*element);
  if (const auto* choice = dyn_cast<clang::AbstractConditionalOperator>(&expression))
    return conditional(*choice);
  if (const auto* member = dyn_cast<clang::MemberExpr>(&expression)) {
    return this->expression(*member->getBase()) + (member->isArrow() ? "->" : ".") +
           local_name(*member->getMemberDecl());
  }
  if (const auto* lanes = dyn_cast<clang::ExtVectorElementExpr>(&expression))
    return selected(selection(*lanes), "pick");
  if (const auto* literal = dyn_cast<clang::CompoundLiteralExpr>(&expression))
    return compound_literal(*literal);
  if (llvm::isa<clang::InitListExpr>(expression)) return initializer(expression);
  if (const auto* pun = dyn_cast<clang::AsTypeExpr>(&expression)) {
    const std::string type = value_type(pun->getType());
    return fmt::format("{}<{}>({})", library("bit_cast"), type, exact(*pun->getSrcExpr()));
  }
  if (const auto* block = dyn_cast<clang::StmtExpr>(&expression))
    return statement_expression(*block);
  if (const auto* name = dyn_cast<clang::PredefinedExpr>(&expression))
    return this->expression(*name->getFunctionName());
  if (const auto* text = dyn_cast<clang::StringLiteral>(&expression);
      text != nullptr && text->getCharByteWidth() == 1)
    return "((const signed char*)" + string_literal(text->getBytes()) + ')';
  if (const auto* constant = dyn_cast<clang::ConstantExpr>(&expression))
    return this->expression(*constant->getSubExpr());
  // This passes _Generic and __builtin_choose_expr too.
  if (const Expr* inner = expression.IgnoreParens(); inner != &expression) {
    const auto* sum = dyn_cast<clang::BinaryOperator>(inner);
    const bool is_call = sum != nullptr && sum->isAdditiveOp() && product_to_fuse(*sum) != nullptr;
    return is_call ? this->expression(*inner) : '(' + this->expression(*inner) + ')';
  }
  refuse(llvm::isa<clang::BlockExpr>(expression) ? "a block" : "this expression");
}

std::string Translator::exact(const Expr& expression) {
  const QualType type = expression.getType();
  const auto* cast = llvm::dyn_cast<clang::ImplicitCastExpr>(expression.IgnoreParens());
  const bool is_load = cast != nullptr && cast->getCastKind() == clang::CK_LValueToRValue;
  const bool is_exact =
      !type->isRealType() || type->isHalfType() || evaluated_.contains(&expression) ||
      (type->isFloatingType() ? cast == nullptr || is_load
                              : is_load && !cast->getSubExpr()->refersToBitField());
  return is_exact ? this->expression(expression) : cast_to(type, expression);
}

std::string Translator::enclosed(const Expr& expression) {
  const std::string text = this->expression(expression);
  const bool is_loose = llvm::isa<clang::BinaryOperator, clang::AbstractConditionalOperator>(
      expression.IgnoreImpCasts());
  // Two signs would join.
  return is_loose || text.starts_with('-') || text.starts_with('+') ? '(' + text + ')' : text;
}

std::string Translator::cast_to(QualType type, const Expr& operand) {
  const std::string name = value_type(type);
  return fmt::format("({}){}", name, enclosed(operand));
}

std::string Translator::conversion(const clang::CastExpr& cast) {
  const Expr& operand = *cast.getSubExpr();
  const QualType type = cast.getType();
  const bool is_implicit = llvm::isa<clang::ImplicitCastExpr>(cast);
  const auto converted = [&] {
    return is_implicit ? '(' + cast_to(type, operand) + ')' : cast_to(type, operand);
  };
  switch (cast.getCastKind()) {
    case clang::CK_LValueToRValue:
      return load(operand);
    case clang::CK_ArrayToPointerDecay:
      return expression(operand);
    case clang::CK_ToVoid:
      return converted();
    case clang::CK_IntegralCast:
    case clang::CK_IntegralToBoolean:
    case clang::CK_IntegralToFloating:
    case clang::CK_FloatingCast:
    case clang::CK_FloatingToBoolean:
    case clang::CK_FloatingToIntegral:
    case clang::CK_PointerToBoolean:
      if (is_implicit && !type->isHalfType() && !operand.getType()->isHalfType())
        return expression(operand);
      return converted();
    case clang::CK_NoOp:
    case clang::CK_BitCast:
    case clang::CK_AddressSpaceConversion:
      if (type->isPointerType()) return pointer_conversion(cast);
      if (value_type(type) != value_type(operand.getType()))
        return fmt::format("{}<{}>({})", library("bit_cast"), value_type(type), exact(operand));
      return is_implicit || !type->isRealType() ? enclosed(operand) : converted();
    case clang::CK_NullToPointer:
    case clang::CK_ZeroToOCLOpaqueType:
      return fmt::format("(({})0)", value_type(type));
    case clang::CK_IntegralToPointer:
    case clang::CK_PointerToIntegral:
      return fmt::format("(({})(long){})", value_type(type), enclosed(operand));
    case clang::CK_BooleanToSignedIntegral:
      return fmt::format("(({})-(bool){})", value_type(type), enclosed(operand));
    case clang::CK_VectorSplat:
      return fmt::format("(({})({}))", value_type(type), exact(operand));
    default:
      value_type(type);  // The type may give a better reason.
      refuse("this conversion");
  }
}

std::string Translator::load(const Expr& object) {
  const QualType type = object.getType();
  if (const auto* literal = llvm::dyn_cast<clang::CompoundLiteralExpr>(object.IgnoreParens());
      literal != nullptr && type->isRecordType())
    return '(' + whole_value(*literal->getInitializer(), type) + ')';
  if (!type.isVolatileQualified()) return expression(object);
  if (type->isRecordType()) return library("load_volatile") + '(' + expression(object) + ')';
  return is_class(type) ? '(' + cast_to(type, object) + ')' : expression(object);
}

std::string Translator::pointer_conversion(const clang::CastExpr& cast) {
  const Expr& operand = *cast.getSubExpr();
  const QualType to = cast.getType()->getPointeeType();
  if (!llvm::isa<clang::ImplicitCastExpr>(cast)) return cast_to(cast.getType(), operand);
  const QualType from = operand.getType()->getPointeeType();
  // C++ adds qualifiers by itself.
  const bool is_implicit = !from.isNull() && !from->isArrayType() &&
                           value_type(from) == value_type(to) &&
                           (to.isConstant(context_) || !from.isConstant(context_)) &&
                           (to.isVolatileQualified() || !from.isVolatileQualified());
  return is_implicit ? expression(operand) : '(' + cast_to(cast.getType(), operand) + ')';
}

std::string Translator::reference(const clang::DeclRefExpr& use) {
  if (const auto* variable = llvm::dyn_cast<clang::VarDecl>(use.getDecl()))
    return variable_name(*variable);
  if (std::optional<std::string> constant = folded(use)) return std::move(*constant);
  refuse("the address of a function");
}

std::string Translator::subscript(const clang::ArraySubscriptExpr& element) {
  const Expr& base = *element.getBase();
  const std::string whole = expression(base);
  // "1[p]" has its operands the other way round.
  const bool is_turned = &base != element.getLHS();
  return (is_turned ? '(' + whole + ')' : whole) + (base.getType()->isVectorType() ? ".s[" : "[") +
         expression(*element.getIdx()) + ']';
}

Translator::Selection Translator::selection(const clang::ExtVectorElementExpr& lanes) {
  llvm::SmallVector<std::uint32_t, 16> chosen;
  lanes.getEncodedElementAccess(chosen);
  const Expr& base = *lanes.getBase();
  const auto* outer = llvm::dyn_cast<clang::ExtVectorElementExpr>(base.IgnoreParens());
  if (outer == nullptr) {
    return {lanes.isArrow() ? "(*" + expression(base) + ')' : expression(base),
            {chosen.begin(), chosen.end()}};
  }
  Selection result = selection(*outer);
  for (std::uint32_t& lane : chosen) {
    if (lane >= result.lanes.size()) refuse("the fourth lane of a selection of three");
    lane = result.lanes[lane];
  }
  result.lanes.assign(chosen.begin(), chosen.end());
  return result;
}

std::string Translator::selected(const Selection& selection, const std::string& function) {
  if (selection.lanes.size() == 1)
    return fmt::format("{}.s[{}]", selection.vector, selection.lanes.front());
  return fmt::format("{}<{}>({})", library(function), fmt::join(selection.lanes, ", "),
                     selection.vector);
}

std::string Translator::assignable(const Expr& object) {
  const Expr* bare = object.IgnoreParens();
  if (const auto* lanes = llvm::dyn_cast<clang::ExtVectorElementExpr>(bare))
    return selected(selection(*lanes), "part");
  if (const auto* element = llvm::dyn_cast<clang::ArraySubscriptExpr>(bare);
      element != nullptr &&
      llvm::isa<clang::ExtVectorElementExpr>(element->getBase()->IgnoreParens()))
    refuse("an assignment by index into a selection of lanes");
  return expression(object);
}

std::string Translator::temporary(const std::string& type) {
  std::string name = fmt::format("__value{}", ++temporary_count_);
  // Only a pointer to an array has brackets at the end of its type.
  temporaries_ += type.ends_with(']') ? fmt::format(" {}<{}> {};", library("Same"), type, name)
                                      : fmt::format(" {} {};", type, name);
  return name;
}

std::string Translator::in_order(llvm::ArrayRef<const Expr*> operands, Effects::Set effects,
                                 llvm::function_ref<std::string()> print) {
  if (std::ranges::none_of(operands,
                           [&](const Expr* each) { return (effects_.of(*each) & effects) != 0; }))
    return print();
  std::vector<const Expr*> early;
  std::ranges::copy_if(operands, std::back_inserter(early),
                       [&](const Expr* each) { return !each->isEvaluatable(context_); });
  if (early.size() < 2) return print();
  early.pop_back();
  std::string steps;
  for (const Expr* operand : early) {
    const std::string name = temporary(value_type(operand->getType()));
    steps += fmt::format("{} = {}, ", name, expression(*operand));
    evaluated_[operand] = name;
  }
  steps += print();
  for (const Expr* operand : early) evaluated_.erase(operand);
  return '(' + steps + ')';
}

}  // namespace ktune::detail::frontend::opencl
