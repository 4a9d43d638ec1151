#pragma once

#include <map>
#include <set>

#include "frontend/host/effects.hpp"
#include "frontend/tree.hpp"

namespace ktune::detail::frontend::host {

/// What one function or expression does itself, and whom it calls.
struct Summary {
  Effects own = 0;
  std::set<const clang::FunctionDecl*> callees;
  /// Of what reference parameters name, and with a null key, of the object of a member function.
  std::map<const clang::Decl*, Use> lent;
  bool returns_memory = false;  ///< It may return a reference to anything else.
  bool is_finished = false;     ///< If not, it was asked for from within a recursion.

  std::set<const clang::Decl*> named, changed;  ///< Variables.
  /// Of these kinds of statement, all that it has.
  std::vector<const clang::Stmt*> calls, assignments, loops, volatile_accesses;
};

/// A call's arguments, with the object of a member function set apart.
struct Arguments {
  explicit Arguments(const clang::Expr& call);

  const clang::FunctionDecl* callee = nullptr;  ///< Null for a call through a pointer.
  const clang::Expr* object = nullptr;          ///< It may be a pointer to the object.
  std::vector<const clang::Expr*> list;
};

/// Works out what code may do from the typed tree. What it does not know may do anything.
class Analysis {
 public:
  /// `errors` are the places of Clang's, in any file.
  Analysis(const clang::ASTContext& context, std::vector<Place> errors)
      : context_(context), errors_(std::move(errors)) {}

  const Summary& summary_of(const clang::FunctionDecl& function);
  /// Of a statement on its own, to which all variables are foreign.
  Summary summary_of(const clang::Stmt& statement);
  /// Notes the functions that a variable's initialiser reaches.
  void reach(const clang::VarDecl& variable);
  /// The same for a pointer to a kernel, through which no kernel makes a call.
  void reach_entry(const clang::VarDecl& pointer, const clang::FunctionDecl& kernel);

  /// With those of all that is called.
  Effects effects_of(const clang::FunctionDecl& function);
  Effects effects_of(const Summary& summary);
  /// For an expression that names a variable, a temporary or memory, in code that was summarised.
  Use use_of(const clang::Expr& expression) const;

  /// Whether the order in which a call's arguments are evaluated can be seen. The same for an
  /// assignment of a call's result, where GCC finds the target before it makes the call.
  bool needs_order(const clang::Expr& call);
  /// Whether a loop may go on until another thread changes something.
  bool polls(const clang::Stmt& loop);
  /// Whether an expression names volatile memory that other threads can see.
  bool is_common_volatile(const clang::Expr& place) const;

  /// Whether a call hands such memory to a function that cannot be edited to keep lanes in step.
  bool hands_over_volatile(const clang::Expr& call) const;

  const clang::ASTContext& context() const { return context_; }
  /// The definitions that were reached so far, each after those that it calls.
  const std::vector<const clang::FunctionDecl*>& reached() const { return reached_; }
  bool is_reached(const clang::VarDecl& variable) const {
    return variables_.contains(variable.getCanonicalDecl());
  }

 private:
  class Reader;

  const clang::ASTContext& context_;
  std::vector<Place> errors_;
  std::map<const clang::FunctionDecl*, Summary> summaries_;
  std::map<const clang::FunctionDecl*, Effects> effects_;
  std::vector<const clang::FunctionDecl*> reached_;
  std::set<const clang::VarDecl*> variables_;
  Summary pointed_to_;  ///< Its callees are the functions that a pointer may lead to.
  llvm::DenseMap<const clang::Expr*, Use> uses_;
  int depth_ = 0;
};

/// The expression that a node only stands for, such as what parentheses hold. Else null.
const clang::Expr* wrapped_by(const clang::Expr& expression);
/// The array of `array[index]`. Null if a pointer is subscripted.
const clang::Expr* array_of(const clang::ArraySubscriptExpr& subscript);
/// The one argument of a trivial copy or move. Else null.
const clang::Expr* copied_by(const clang::CXXConstructExpr& construction);
/// Whether its value can never change.
bool is_immutable(const clang::VarDecl& variable);
/// What a built-in operator adds to the effects of its operands.
Effects operator_effects(const clang::BinaryOperator& operation, const clang::ASTContext& context);

}  // namespace ktune::detail::frontend::host
