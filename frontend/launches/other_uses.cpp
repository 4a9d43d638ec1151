#include "frontend/launches/other_uses.hpp"

#include "base/text.hpp"
#include "frontend/launches/writes.hpp"
#include "frontend/launches/written_launch.hpp"

namespace ktune::detail::frontend {
namespace {

using clang::Stmt;

bool is_number_or_dim3(clang::QualType type) {
  return !type.isNull() && !type->isReferenceType() && (type->isArithmeticType() || is_dim3(type));
}

bool is_followed(const clang::Decl* declaration) {
  const auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration);
  return variable != nullptr && variable->hasLocalStorage() &&
         is_number_or_dim3(variable->getType());
}

class OtherUseFinder {
 public:
  OtherUseFinder(const clang::FunctionDecl& function, TermReader& terms, Leaves& leaves)
      : function_(function), terms_(terms), leaves_(leaves) {}

  /// `is_known` says that the statement's value goes where the terms follow it, or to no harm.
  void scan(const Stmt* statement, bool is_known) {
    using llvm::dyn_cast;
    if (statement == nullptr) return;
    const auto* expression = dyn_cast<clang::Expr>(statement);
    if (!is_known && expression != nullptr && is_source(*expression)) note(*expression);
    if (const auto* declarations = dyn_cast<clang::DeclStmt>(statement)) {
      for (const clang::Decl* each : declarations->decls()) {
        if (const auto* variable = dyn_cast<clang::VarDecl>(each))
          scan(variable->getInit(), is_followed(variable));
      }
    } else if (const auto [target, value] = sides_of(*statement);
               target != nullptr && sets_followed(*target)) {
      scan(value, true);
    } else if (const auto* call = dyn_cast<clang::CallExpr>(statement)) {
      scan_call(*call, is_known);
    } else {
      const bool hands_on =
          expression != nullptr && is_known &&
          !llvm::isa<clang::ArraySubscriptExpr, clang::CompoundAssignOperator, clang::LambdaExpr>(
              expression) &&
          is_number_or_dim3(expression->getType());
      for (const Stmt* part : statement->children()) scan(part, hands_on);
    }
  }

 private:
  static bool sets_followed(const clang::Expr& target) {
    const auto* field = llvm::dyn_cast<clang::MemberExpr>(&target);
    const auto* use =
        llvm::dyn_cast<clang::DeclRefExpr>(field != nullptr ? field->getBase() : &target);
    return use != nullptr && is_followed(use->getDecl());
  }

  bool is_source(const clang::Expr& expression) {
    if (expression.isValueDependent() || !is_number_or_dim3(expression.getType())) return false;
    const auto* call = llvm::dyn_cast<clang::CallExpr>(&expression);
    const clang::FunctionDecl* callee = call == nullptr ? nullptr : call->getDirectCallee();
    return llvm::isa<clang::DeclRefExpr>(expression) || leaves_.of_macro(expression) ||
           (callee != nullptr && is_users(*callee) && only_result_of(callee) != nullptr);
  }

  void note(const clang::Expr& expression) {
    std::set<std::size_t> inputs;
    terms_.add_inputs(expression, inputs);
    SourcePlace place =
        source_place(function_.getASTContext().getSourceManager(), expression.getBeginLoc());
    place.column = 0;
    for (const std::size_t leaf : inputs) add_once(leaves_[leaf].other_uses, place);
  }

  void scan_call(const clang::CallExpr& call, bool is_known) {
    if (as_launch(call)) return;
    const clang::FunctionDecl* callee = call.getDirectCallee();
    const std::string_view name = callee == nullptr ? "" : identifier_of(*callee);
    const bool prints =
        name.ends_with("printf") ||
        (callee != nullptr && callee->getOverloadedOperator() == clang::OO_LessLess);
    const bool is_arithmetic =
        name.starts_with("ceil") || name.starts_with("floor") || name == "min" || name == "max";
    const clang::FunctionDecl* own =
        callee != nullptr && is_users(*callee) && !llvm::isa<clang::CXXOperatorCallExpr>(call)
            ? callee->getDefinition()
            : nullptr;
    scan(call.getCallee(), false);
    for (unsigned i = 0; i < call.getNumArgs(); ++i)
      scan(call.getArg(i), own != nullptr
                               ? i < own->getNumParams() && is_followed(own->getParamDecl(i))
                               : prints || (is_arithmetic && is_known));
  }

  const clang::FunctionDecl& function_;
  TermReader& terms_;
  Leaves& leaves_;
};

}  // namespace

void find_other_uses(const clang::FunctionDecl& function, TermReader& terms, Leaves& leaves) {
  const clang::Expr* result =
      is_number_or_dim3(function.getReturnType()) ? only_result_of(&function) : nullptr;
  OtherUseFinder(function, terms, leaves)
      .scan(result != nullptr ? result : function.getBody(), result != nullptr);
}

}  // namespace ktune::detail::frontend
