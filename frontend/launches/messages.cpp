#include "frontend/launches/messages.hpp"

#include "base/text.hpp"

namespace ktune::detail::frontend {
namespace {

bool is_console(const clang::Expr& stream) {
  const clang::Expr* bare = stream.IgnoreParenImpCasts();
  if (const auto* earlier = llvm::dyn_cast<clang::CallExpr>(bare)) return is_message(*earlier);
  const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(bare);
  return name != nullptr && contains(std::array{"stdout", "stderr", "cout", "cerr", "clog"},
                                     identifier_of(*name->getDecl()));
}

}  // namespace

bool is_message(const clang::CallExpr& call) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  if (callee == nullptr || call.getNumArgs() == 0) return false;
  const clang::Expr& first = *call.getArg(0);
  if (callee->getOverloadedOperator() == clang::OO_LessLess) return is_console(first);
  return callee->isVariadic() &&
         (llvm::isa<clang::StringLiteral>(first.IgnoreParenImpCasts()) || is_console(first));
}

}  // namespace ktune::detail::frontend
