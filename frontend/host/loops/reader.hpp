#pragma once

#include <clang/AST/StmtCXX.h>

#include <memory>

#include "frontend/expanded_source.hpp"
#include "frontend/host/analysis.hpp"
#include "frontend/host/loops/names.hpp"

namespace ktune::detail::frontend::host {

/// What the readers of one kernel's functions have in common.
struct Reading {
  Kernel& kernel;
  Analysis& analysis;
  Names& names;
  const ExpandedSource& source;
  std::map<const clang::Decl*, Expression> statics;
  int depth = 0;
  long nodes = 0;
};

/// Reads one call of a function from Clang's tree into statements and expressions:
///
/// - Every wait becomes a statement of its own.
/// - A function that waits, takes a lambda, or would hide an index from the plan is read in at its
///   call.
/// - No reference is left. Each use of one names the object that it was bound to.
///
/// Throws Refusal at what it does not understand.
class FunctionReader {
 public:
  static void read_kernel(Reading& reading, const clang::FunctionDecl& kernel);
  /// Gives the definition of a local type's copy, and adds its member functions to the names.
  static std::string copy_type(Reading& reading, const clang::RecordDecl& record,
                               const std::string& name);

 private:
  struct Closure;
  /// What a variable's name stands for.
  struct Binding {
    Expression place;
    std::shared_ptr<const Closure> closure;  ///< If it is a lambda, which is no object here.
  };
  /// By declaration. The null key is the object of a member function.
  using Bindings = std::map<const clang::Decl*, Binding>;
  struct Closure {
    Bindings captures;
  };

  FunctionReader(Reading& reading, const clang::FunctionDecl* function,
                 const FunctionReader* caller = nullptr)
      : reading_(reading),
        analysis_(reading.analysis),
        names_(reading.names),
        function_(function),
        caller_(caller) {}

  // read_statements.cpp
  void read_statement(const clang::Stmt* statement, Statements& out);
  void read_sequence(llvm::ArrayRef<clang::Stmt*> statements, Statements& out);
  Statement read_block(const clang::Stmt* statement);
  void read_discarded(const clang::Expr* expression, Statements& out);
  void read_branch(const clang::IfStmt& branch, Statements& out);
  void read_loop(const clang::Stmt* condition_variable, const clang::Expr* condition,
                 const clang::Expr* step, const clang::Stmt* body, Statement& loop);
  void read_range_loop(const clang::CXXForRangeStmt& loop, Statements& out);
  void read_switch(const clang::SwitchStmt& choice, Statements& out);
  void read_return(const clang::ReturnStmt& exit, Statements& out);
  void leave_if_returned(int returns_before, Statements& out);
  std::string spelling_of(const clang::Expr* expression) const;

  // read_variables.cpp
  void declare(const clang::VarDecl& variable, Statements& out);
  /// Gives a variable, a parameter or a capture its first value.
  Binding bind(const clang::ValueDecl& name, const clang::Expr* value, Statements& out);
  Variable& add_variable(std::string name, clang::QualType type);
  void initialise(Variable& variable, Expression value, Statements& out);
  /// Evaluates an expression now. Gives one that has the same value, or names the same object.
  Expression settle(Expression expression, clang::QualType type, Statements& out);
  Expression settle_part(Expression expression, Statements& out);
  Expression read_name(const clang::Expr& expression, const clang::ValueDecl& name);
  Expression read_static(const clang::VarDecl& variable);
  std::shared_ptr<const Closure> read_closure(const clang::Expr& expression, Statements& out);
  const Binding& binding_of(const clang::Decl* name) const;

  // read_expressions.cpp
  /// What must run before the result is evaluated goes to `out`.
  Expression read(const clang::Expr* expression, Statements& out);
  Expression read_node(const clang::Expr& expression, Statements& out);
  Expression read_constant(const clang::Expr& expression);
  Expression read_cast(const clang::CastExpr& cast, Statements& out);
  Expression read_unary(const clang::UnaryOperator& operation, Statements& out);
  Expression read_binary(const clang::BinaryOperator& operation, Statements& out);
  Expression read_member(const clang::MemberExpr& member, Statements& out);
  Expression read_subscript(const clang::ArraySubscriptExpr& subscript, Statements& out);
  Expression read_pointee(const clang::Expr& pointer, Use use, Statements& out);
  Expression read_temporary(const clang::MaterializeTemporaryExpr& temporary, Statements& out);
  Expression read_list(const clang::InitListExpr& list, Statements& out);

  // read_sequencing.cpp
  /// If one needs statements, or with `in_order`, those before it are settled.
  std::vector<Expression> read_all(const std::vector<const clang::Expr*>& expressions,
                                   Statements& out, bool in_order = false);
  Expression read_logical(const clang::BinaryOperator& operation, Statements& out);
  Expression read_conditional(const clang::ConditionalOperator& choice, Statements& out);
  Expression read_optional(const clang::Expr* expression, Statements& out);
  Expression in_lockstep(Expression access, const clang::Expr& source, Statements& out);

  // read_calls.cpp
  Expression read_call(const clang::CallExpr& call, Statements& out);
  Expression read_construction(const clang::CXXConstructExpr& construction, Statements& out);
  Expression read_plain_call(const clang::Expr& call, const Arguments& arguments, Statements& out);
  Expression read_wait(const clang::CallExpr& call, Statements& out);
  bool is_worth_reading_in(const clang::FunctionDecl& callee);
  Expression read_callee(const clang::CallExpr& call, const Arguments& arguments, Statements& out);
  /// Gives the result of this reader's function, whose parameters are bound.
  Expression read_body(Statements& out);
  Expression read_returns(llvm::ArrayRef<clang::Stmt*> statements, Statements& out);

  // copy_type.cpp
  std::string copy_fields(const clang::RecordDecl& record);
  std::string copy_method(const clang::CXXMethodDecl& method, const std::string& type,
                          std::string& definitions);
  std::string read_alone(const clang::Expr* expression);

  Reading& reading_;
  Analysis& analysis_;
  Names& names_;
  const clang::FunctionDecl* function_;
  const FunctionReader* caller_;
  bool is_kernel_ = false;
  bool is_in_copy_ = false;  ///< It is no part of the loops, and runs for one thread.
  Bindings bindings_;
  int optional_depth_ = 0;  ///< How many operators may skip the current expression.
  int jump_depth_ = 0;      ///< How many loops and switches the current statement is in.
  // For a function that returns before its end:
  Variable *result_ = nullptr, *has_returned_ = nullptr;
  int returns_ = 0;  ///< How many were read.
};

bool is_closure(clang::QualType type);
/// What a reference that is bound to `source` names. That is an lvalue, whatever `source` is.
Expression as_named(Expression place, const clang::Expr& source);

}  // namespace ktune::detail::frontend::host
