#pragma once

#include "frontend/precision/addresses.hpp"

namespace ktune::detail::frontend {

/// Finds code that counts on a double's bits or its size, which another precision changes.
class PunReview {
 public:
  PunReview(const Parsed& parsed, const Spelling& spelling, Review& review)
      : context_(parsed.compiler.getASTContext()),
        spelling_(spelling),
        review_(review),
        addresses_(context_) {}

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

  /// Of a pointer.
  struct Cast {
    const clang::CastExpr* cast;
    clang::QualType to;  ///< What the result points to.
    bool is_read_at_once;
  };
  struct Byte {
    const clang::Stmt* use;
    const clang::Expr* pointer;
    const clang::Stmt* body;  ///< Of the function that it is in.
  };

  void visit_cast(const Site& site, const clang::CastExpr& cast);
  void visit_element(const Site& site, const clang::Expr& pointer);
  void visit_call(const Site& site, std::string_view name);
  void visit_intrinsic(const Site& site, std::string_view name);
  void visit_member(const Site& site, const clang::MemberExpr& member);
  void visit_variable(const Site& site, const clang::VarDecl& variable);
  void check_casts();
  void check_byte(const Byte& byte);
  void check_copy(const clang::Expr& call);
  void check_unknown_call(const clang::Expr& call);
  void check_size(const clang::Expr& size, const Callers& callers, int depth = 0);
  void refuse_bits(const clang::Stmt& statement, std::string_view what);

  const clang::ASTContext& context_;
  const Spelling& spelling_;
  Review& review_;
  Addresses addresses_;
  // These are judged at the end, when it is known where every address goes.
  std::vector<Cast> casts_;
  std::vector<Byte> bytes_;
  std::vector<const clang::Expr*> copies_;
  std::vector<const clang::Expr*> unknown_calls_;
  std::vector<Access> reads_;
  std::set<const clang::FieldDecl*> written_;
  std::map<const clang::Decl*, Access> last_writes_;  ///< By variable.
};

}  // namespace ktune::detail::frontend
