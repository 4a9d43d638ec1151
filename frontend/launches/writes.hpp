#pragma once

#include "frontend/tree.hpp"

namespace ktune::detail::frontend {

/// What happens to a local variable or a parameter after its declaration.
struct Writes {
  struct Assignment {
    std::string_view field;  ///< Empty for the whole variable.
    const clang::Expr* value;
  };

  std::vector<Assignment> assignments;
  bool has_others = false;  ///< It is updated, or something may hold on to its address.

  bool empty() const { return assignments.empty() && !has_others; }
};

Writes writes_to(const clang::VarDecl& variable);

/// How a lambda gets the variables that its body goes on to use by their own names.
std::vector<const clang::Expr*> plain_captures_of(const clang::LambdaExpr& lambda);

/// The two sides of a plain assignment, and else nulls.
std::pair<const clang::Expr*, const clang::Expr*> sides_of(const clang::Stmt& statement);

}  // namespace ktune::detail::frontend
