#pragma once

#include "frontend/precision/review.hpp"

namespace ktune::detail::frontend {

/// Finds code that counts on a double's bits or its size, which another precision changes.
class PunReview {
 public:
  PunReview(const Parsed& parsed, const Spelling& spelling, Review& review)
      : context_(parsed.compiler.getASTContext()), spelling_(spelling), review_(review) {}

  void visit(const Site& site);
  void finish();

 private:
  /// A use of a member of a union.
  struct Access {
    const clang::MemberExpr* member;
    const clang::FieldDecl* field;
    const clang::Decl* variable;  ///< Null unless the union is a variable by itself.
    /// The branch that it is in, or null.
    const clang::Stmt* branch;
  };

  void visit_cast(const Site& site, const clang::CastExpr& cast);
  void visit_element(const Site& site, const clang::Expr& pointer);
  void visit_call(const Site& site, std::string_view name);
  void visit_intrinsic(const Site& site, std::string_view name);
  void visit_member(const Site& site, const clang::MemberExpr& member);
  void visit_variable(const Site& site, const clang::VarDecl& variable);
  void check_size(const clang::Expr& size);
  void refuse_bits(const clang::Stmt& statement, std::string_view what);

  const clang::ASTContext& context_;
  const Spelling& spelling_;
  Review& review_;
  std::vector<Access> reads_;
  std::set<const clang::FieldDecl*> written_;
  std::map<const clang::Decl*, Access> last_writes_;  ///< By variable.
};

}  // namespace ktune::detail::frontend
