#pragma once

#include "frontend/tree.hpp"

namespace ktune::detail::frontend {

/// A launch with <<< and >>>, or through the runtime's function, which hides its arguments.
struct WrittenLaunch {
  const clang::CallExpr* call = nullptr;
  const clang::Expr* kernel = nullptr;
  const clang::Expr* grid = nullptr;
  const clang::Expr* block = nullptr;
  const clang::Expr* shared = nullptr;

  friend bool operator==(const WrittenLaunch&, const WrittenLaunch&) = default;

  const clang::DeclRefExpr* name() const { return llvm::dyn_cast<clang::DeclRefExpr>(kernel); }
  /// Null if it goes through a pointer.
  const clang::FunctionDecl* callee() const {
    return name() == nullptr ? nullptr : name()->getDecl()->getAsFunction();
  }
};

std::optional<WrittenLaunch> as_launch(const clang::CallExpr& call);

/// How many instances the source makes of it, or of its template.
std::uint32_t instances_of(const clang::FunctionDecl& kernel);

}  // namespace ktune::detail::frontend
