#include "frontend/opencl/effects.hpp"

#include <clang/AST/Attr.h>

namespace ktune::detail::frontend::opencl {
namespace {

Effects::Set effect_of_assigning(const clang::Expr& object) {
  const clang::Expr* whole = object.IgnoreParenImpCasts();
  for (;;) {
    const clang::Expr* base = nullptr;
    if (const auto* member = llvm::dyn_cast<clang::MemberExpr>(whole)) base = member->getBase();
    if (const auto* lanes = llvm::dyn_cast<clang::ExtVectorElementExpr>(whole))
      base = lanes->getBase();
    if (const auto* element = llvm::dyn_cast<clang::ArraySubscriptExpr>(whole))
      base = element->getBase();
    if (base == nullptr) break;
    whole = base->IgnoreParenImpCasts();
    if (whole->getType()->isPointerType()) return Effects::on_memory;
  }
  const auto* use = llvm::dyn_cast<clang::DeclRefExpr>(whole);
  const auto* variable = use == nullptr ? nullptr : llvm::dyn_cast<clang::VarDecl>(use->getDecl());
  const bool is_private = variable != nullptr && variable->hasLocalStorage() &&
                          variable->getType().getAddressSpace() != clang::LangAS::opencl_local;
  return is_private ? Effects::on_variables : Effects::on_memory;
}

}  // namespace

Effects::Set Effects::of(const clang::Stmt& statement) {
  // A function that calls itself finds this first answer.
  if (const auto [known, is_new] = known_.try_emplace(&statement, any); !is_new)
    return known->second;
  Set effects = own(statement);
  for (const clang::Stmt* child : statement.children()) {
    if (child != nullptr) effects |= of(*child);
  }
  return known_[&statement] = effects;
}

Effects::Set Effects::own(const clang::Stmt& statement) {
  if (const auto* binary = llvm::dyn_cast<clang::BinaryOperator>(&statement))
    return binary->isAssignmentOp() ? effect_of_assigning(*binary->getLHS()) : 0;
  if (const auto* unary = llvm::dyn_cast<clang::UnaryOperator>(&statement))
    return unary->isIncrementDecrementOp() ? effect_of_assigning(*unary->getSubExpr()) : 0;
  if (const auto* cast = llvm::dyn_cast<clang::CastExpr>(&statement)) {
    const bool is_volatile = cast->getCastKind() == clang::CK_LValueToRValue &&
                             cast->getSubExpr()->getType().isVolatileQualified();
    return is_volatile ? on_memory : 0;
  }
  const auto* call = llvm::dyn_cast<clang::CallExpr>(&statement);
  if (call == nullptr) return 0;
  const clang::FunctionDecl* callee = call->getDirectCallee();
  if (callee == nullptr) return of_calls;
  if (callee->hasBody()) return (of(*callee->getBody()) & ~on_variables) != 0 ? of_calls : 0;
  return callee->hasAttr<clang::ConstAttr>() || callee->hasAttr<clang::PureAttr>() ? 0 : of_calls;
}

}  // namespace ktune::detail::frontend::opencl
