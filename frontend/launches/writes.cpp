#include "frontend/launches/writes.hpp"

namespace ktune::detail::frontend {

std::pair<const clang::Expr*, const clang::Expr*> sides_of(const clang::Stmt& statement) {
  if (const auto* plain = llvm::dyn_cast<clang::BinaryOperator>(&statement);
      plain != nullptr && plain->getOpcode() == clang::BO_Assign)
    return {plain->getLHS()->IgnoreParens(), plain->getRHS()};
  if (const auto* call = llvm::dyn_cast<clang::CXXOperatorCallExpr>(&statement);
      call != nullptr && call->getOperator() == clang::OO_Equal)
    return {call->getArg(0)->IgnoreParens(), call->getArg(1)};
  return {};
}

std::vector<const clang::Expr*> plain_captures_of(const clang::LambdaExpr& lambda) {
  std::vector<const clang::Expr*> found;
  for (unsigned i = 0; i < lambda.capture_size(); ++i) {
    if (!lambda.isInitCapture(lambda.capture_begin() + i))
      found.push_back(lambda.capture_init_begin()[i]);
  }
  return found;
}

Writes writes_to(const clang::VarDecl& variable) {
  using llvm::dyn_cast;
  if (variable.getType().getNonReferenceType().isConstQualified()) return {};
  const auto* function =
      llvm::dyn_cast_or_null<clang::FunctionDecl>(variable.getParentFunctionOrMethod());
  if (function == nullptr || variable.getType()->isReferenceType()) return {.has_others = true};
  Writes writes;
  std::set<const clang::Stmt*> explained;
  walk(*function, {.statement = [&](const clang::Stmt& statement) {
    if (const auto* cast = dyn_cast<clang::ImplicitCastExpr>(&statement);
        cast != nullptr &&
        (cast->getCastKind() == clang::CK_LValueToRValue || cast->getType().isConstQualified())) {
      const clang::Expr* read = cast->getSubExpr()->IgnoreParens();
      if (const auto* field = dyn_cast<clang::MemberExpr>(read)) read = field->getBase();
      explained.insert(read);
    }
    if (const auto* lambda = dyn_cast<clang::LambdaExpr>(&statement)) {
      for (const clang::Expr* capture : plain_captures_of(*lambda)) explained.insert(capture);
    }
    if (const auto [target, value] = sides_of(statement); target != nullptr) {
      const auto* field = dyn_cast<clang::MemberExpr>(target);
      const auto* use = dyn_cast<clang::DeclRefExpr>(field != nullptr ? field->getBase() : target);
      if (use != nullptr && use->getDecl() == &variable && explained.insert(use).second)
        writes.assignments.push_back(
            {field != nullptr ? identifier_of(*field->getMemberDecl()) : "", value});
    }
    const auto* use = dyn_cast<clang::DeclRefExpr>(&statement);
    if (use != nullptr && use->getDecl() == &variable && !explained.contains(use))
      writes.has_others = true;
    return true;
  }});
  return writes;
}

}  // namespace ktune::detail::frontend
