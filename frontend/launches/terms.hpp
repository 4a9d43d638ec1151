#pragma once

#include "frontend/launches/leaves.hpp"

namespace ktune::detail::frontend {

/// The calls in the user's host code.
struct HostCalls {
  /// By the first declaration. Null stands for those through a pointer.
  std::multimap<const clang::FunctionDecl*, const clang::CallExpr*> by_callee;
  std::map<const clang::Expr*, const clang::FunctionDecl*> functions_of_this;
  bool has_main = false;  ///< If not, other files call into this one.
};

/// The prelude has a type of its own for what stands between <<< and >>>, which counts too.
bool is_dim3(clang::QualType type);
bool is_number_or_dim3(clang::QualType type);
/// Whether it is a local variable or a parameter whose value the terms can follow.
bool is_followed(const clang::Decl* declaration);
/// Whether the call hands that argument to such a parameter, of a function that is in the source.
bool is_followed(const clang::CallExpr& call, unsigned argument);
/// What the user's function returns, if that is all it does. Otherwise null.
const clang::Expr* only_result_of(const clang::FunctionDecl* function);

/// Reads host code's expressions as terms. It follows a variable that is set only once, a parameter
/// for which all calls give the same, and a function that is one return statement.
class TermReader {
 public:
  TermReader(const clang::ASTContext& context, Leaves& leaves, const HostCalls& calls)
      : context_(context), leaves_(leaves), calls_(calls) {}

  Term number(const clang::Expr& expression);
  /// One axis of a dim3, or of what is converted to that.
  Term extent(const clang::Expr& expression, unsigned axis);
  /// Adds the term's leaves, and those that its unknowns are worked out from.
  void add_inputs(const Term& term, std::set<std::size_t>& found);
  /// Likewise for all that the expression names, of any type.
  void add_inputs(const clang::Expr& expression, std::set<std::size_t>& found, int depth = 0);

 private:
  /// A whole variable, or one of its fields.
  struct Part {
    std::string_view field;
    unsigned axis = 0;
  };

  Term read(const clang::Expr& expression, const Part& part);
  std::optional<Term> arithmetic(const clang::Expr& expression);
  std::optional<Term> call(const clang::CallExpr& call);
  Term variable(const clang::ValueDecl& declaration, const Part& part);
  /// The expressions that a variable may have got its value from. Null stands for any other.
  std::vector<const clang::Expr*> sources_of(const clang::VarDecl& variable,
                                             const Part& part) const;
  Term opaque(const clang::Expr& expression, const Part& part);
  void add_inputs_of_call(const clang::CallExpr& call, std::set<std::size_t>& found, int depth);
  bool has_nameless_unknown(const Term& term);

  const clang::ASTContext& context_;
  Leaves& leaves_;
  const HostCalls& calls_;
  std::map<const clang::ValueDecl*, Term> arguments_;  ///< Of the functions being written out.
  std::map<std::pair<const clang::ValueDecl*, std::string_view>, std::optional<Term>> variables_;
  std::map<std::size_t, std::vector<const clang::Expr*>> origins_;  ///< Of each unknown.
  int depth_ = 0;
};

}  // namespace ktune::detail::frontend
