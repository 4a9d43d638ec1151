#pragma once

#include "frontend/host/analysis.hpp"

namespace ktune::detail::frontend::host {

/// Fills in a Summary. It goes down each expression with what is done to the object that it names,
/// until it comes to a variable, a temporary or memory. An object that is used in a way that it
/// does not know counts as kept.
class Analysis::Reader {
 public:
  /// `function` is null for a statement on its own.
  Reader(Analysis& analysis, Summary& summary, const clang::FunctionDecl* function)
      : analysis_(analysis), summary_(summary), function_(function) {}

  void read_function();
  /// Any value that it has is dropped.
  void read(const clang::Stmt* statement);

 private:
  void read(const clang::Expr* expression, Use use);
  void read_unknown(const clang::Expr& expression);
  void read_variable(const clang::VarDecl& variable);
  void read_cast(const clang::CastExpr& cast, Use use);
  void read_unary(const clang::UnaryOperator& operation, Use use);
  void read_binary(const clang::BinaryOperator& operation, Use use);
  void read_member(const clang::MemberExpr& member, Use use);
  void read_call(const clang::Expr& call, Use use);
  /// `place` names what `pointer` points to.
  void read_pointee(const clang::Expr& place, const clang::Expr& pointer, Use use);

  void note_name(const clang::Expr& place, const clang::ValueDecl& name, Use use);
  void note_memory(const clang::Expr& place, Use use);
  void note_use(const clang::Expr& place, Use use);
  void note_volatile(const clang::Expr& access, const clang::Expr& place, Effects effects);
  const Summary& note_callee(const clang::FunctionDecl& callee);
  void note_pointed_to(const clang::FunctionDecl& function);
  void note_destructor(clang::QualType type);

  Analysis& analysis_;
  Summary& summary_;
  const clang::FunctionDecl* function_;
};

}  // namespace ktune::detail::frontend::host
