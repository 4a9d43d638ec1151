#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <stdexcept>

#include "frontend/opencl/effects.hpp"
#include "frontend/opencl/lines.hpp"
#include "frontend/tree.hpp"

namespace ktune::detail::frontend::opencl {

/// Something that would not keep its meaning, as a compiler's error with its file and line.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Prints kernels, and all that they reach, from Clang's tree of OpenCL C as CUDA C++.
///
/// Types are printed without their typedefs, and enumerations as integers. No name can mean
/// something else in C++: a local variable, field or label `x` becomes `x_`, and a function,
/// constant or structure becomes `x_cl` and a number. The second kind all lie at the top level.
class Translator {
 public:
  explicit Translator(const clang::ASTContext& context) : context_(context) {}

  /// `block` is the required size, or zeros. After a Refusal the translator is of no more use.
  void add_kernel(const clang::FunctionDecl& kernel, const std::string& name,
                  const std::array<std::uint32_t, 3>& block);
  /// With the parts of the library that it uses.
  std::string text() const;

 private:
  using Expr = clang::Expr;
  using QualType = clang::QualType;

  /// "const int" and "* p[4]".
  struct Declared {
    std::string specifiers, declarator;
    std::string text() const { return specifiers + (declarator.empty() ? "" : " ") + declarator; }
  };
  /// Some lanes of a vector, however many selections it took to name them.
  struct Selection {
    std::string vector;
    std::vector<unsigned> lanes;
  };

  // translator.cpp: functions, and variables that outlive them.
  [[noreturn]] void refuse(std::string_view what) const;
  [[noreturn]] void fail(std::string_view message) const;
  std::string library(const std::string& name);
  std::string new_name(const clang::NamedDecl& declaration);
  std::string function_name(const clang::FunctionDecl& function);
  std::string variable_name(const clang::VarDecl& variable);
  std::string function_body(const clang::FunctionDecl& function, const std::string& start);
  void define_function(const clang::FunctionDecl& function);

  // types.cpp
  Declared declare(QualType type, std::string name);
  std::string type_name(QualType type) { return declare(type, "").text(); }
  std::string value_type(QualType type);
  std::string base_type(const clang::Type& type);
  std::string record_name(const clang::RecordDecl& record);
  void define_record(const clang::RecordDecl& record);
  std::string alignment_of(const clang::VarDecl& variable) const;
  QualType writable(QualType type) const;

  // statements.cpp
  std::string statement(const clang::Stmt& statement, bool is_jumped_past = false);
  std::string bare_statement(const clang::Stmt& statement, const std::string& pragma);
  std::string braced(const clang::Stmt& body);
  std::string block_items(const clang::CompoundStmt& block);
  std::string statement_expression(const clang::StmtExpr& expression);
  std::string label(const clang::Stmt& statement);
  std::string if_chain(const clang::IfStmt& first);
  std::string for_loop(const clang::ForStmt& loop, const std::string& pragma);
  std::string return_statement(const clang::ReturnStmt& statement);
  std::string unroll_pragma(const clang::AttributedStmt& statement) const;
  std::string declarations(const clang::DeclStmt& statement, bool is_jumped_past);

  // initializers.cpp
  std::optional<std::string> folded(const Expr& expression);
  std::string integer(const llvm::APSInt& value, QualType type) const;
  std::string real(llvm::APFloat value, QualType type);
  std::string initializer(const Expr& value);
  std::string item(const Expr* value);
  std::string record_value(const clang::InitListExpr& list);
  std::string vector_literal(const clang::InitListExpr& list);
  std::string whole_value(const Expr& value, QualType type);
  std::string boxed_type(QualType type);
  std::string compound_literal(const clang::CompoundLiteralExpr& literal);

  // expressions.cpp
  /// Its C++ type may differ from its C type by a conversion that C++ makes by itself.
  std::string expression(const Expr& expression);
  /// With the very type that it has in C, for templates and between braces.
  std::string exact(const Expr& expression);
  /// Fit to follow a prefix operator.
  std::string enclosed(const Expr& expression);
  std::string cast_to(QualType type, const Expr& operand);
  std::string conversion(const clang::CastExpr& cast);
  std::string load(const Expr& object);
  std::string pointer_conversion(const clang::CastExpr& cast);
  std::string reference(const clang::DeclRefExpr& use);
  std::string subscript(const clang::ArraySubscriptExpr& element);
  Selection selection(const clang::ExtVectorElementExpr& lanes);
  std::string selected(const Selection& selection, const std::string& function);
  std::string assignable(const Expr& object);
  std::string temporary(const std::string& type);
  /// Has operands with any of these effects evaluated from left to right, as Clang does and C++
  /// need not. `print` must pass each operand itself to `expression`.
  std::string in_order(llvm::ArrayRef<const Expr*> operands, Effects::Set effects,
                       llvm::function_ref<std::string()> print);

  // operators.cpp
  std::string unary(const clang::UnaryOperator& operation);
  std::string binary(const clang::BinaryOperator& operation);
  std::string right_operand(const clang::BinaryOperator& operation);
  std::string assignment(const clang::BinaryOperator& operation);
  std::string conditional(const clang::AbstractConditionalOperator& choice);
  const clang::BinaryOperator* product_to_fuse(const clang::BinaryOperator& sum) const;
  std::string fused(const clang::BinaryOperator& sum, const clang::BinaryOperator& product);
  std::optional<std::string> long_sum(const clang::BinaryOperator& sum);

  // calls.cpp
  std::string call(const clang::CallExpr& call);
  std::string built_in_call(const clang::CallExpr& call, std::string_view name);
  std::string library_function(const clang::CallExpr& call, std::string_view name);
  std::string print_call(const clang::CallExpr& call);

  const clang::ASTContext& context_;
  mutable Effects effects_;
  clang::SourceLocation place_;  ///< What is being printed.

  // The parts of the text, in its order.
  std::set<std::string> library_names_;
  std::map<std::string, std::string> vector_types_;
  std::string record_names_, records_, variables_, prototypes_, functions_, kernels_;

  std::map<const clang::Decl*, std::string> names_;       ///< Of all that lies at the top level.
  std::vector<const clang::Decl*> undefined_;             ///< Functions and records that are named.
  std::map<const clang::RecordDecl*, bool> holds_class_;  ///< For each record that is defined.

  bool returns_value_ = false;
  bool is_constant_ = false;  ///< This is the initializer of a variable at the top level.
  std::string temporaries_;   ///< Declarations that go before the current statement.
  int temporary_count_ = 0;
  std::map<const Expr*, std::string> evaluated_;  ///< The temporary that has each one's value.
};

/// A local variable's, field's or label's.
inline std::string local_name(const clang::NamedDecl& declaration) {
  const std::string name(identifier_of(declaration));
  const auto* field = llvm::dyn_cast<clang::FieldDecl>(&declaration);
  if (field != nullptr && field->isAnonymousStructOrUnion())
    return "member" + std::to_string(field->getFieldIndex());
  return name.empty() ? name : name + '_';
}

/// Vectors and halves are classes in C++.
inline bool is_class(clang::QualType type) { return type->isVectorType() || type->isHalfType(); }

inline unsigned lanes_of(clang::QualType type) {
  const auto* vector = type->getAs<clang::VectorType>();
  return vector == nullptr ? 1 : vector->getNumElements();
}

inline clang::QualType lane_of(clang::QualType type) {
  const auto* vector = type->getAs<clang::VectorType>();
  return vector == nullptr ? type : vector->getElementType();
}

}  // namespace ktune::detail::frontend::opencl
