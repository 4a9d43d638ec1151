#pragma once

#include "frontend/precision/review.hpp"

namespace ktune::detail::frontend {

/// What a type is made of.
enum class Content : std::uint8_t {
  bytes,    ///< void, char, or not known.
  doubles,  ///< Only those that are converted.
  others,
  both,
};
Content content_of(clang::QualType type);
bool has_doubles(Content content);

/// The call by which each of some functions was entered.
using Callers = std::map<const clang::FunctionDecl*, const clang::Expr*>;
/// Whether both can hold at once.
bool are_consistent(const Callers& a, const Callers& b);

/// Memory that a pointer may lead to.
struct View {
  clang::QualType type;  ///< The first on the way back to its source that is not just bytes.
  const clang::Expr* source = nullptr;      ///< The pointer that has that type.
  std::vector<const clang::Expr*> offsets;  ///< What was added to it in bytes.
  /// Dynamic shared memory has no type of its own, whatever it is declared as.
  bool is_untyped = false;
  Callers callers;
};

/// Follows addresses that have lost their types, as a void*, a char* or an integer, back to where
/// they had one. It knows every value that a variable, field, parameter or result is ever given,
/// but not in which order. All memory that is reached by a pointer counts as one variable.
class Addresses {
 public:
  /// A value that something is given.
  struct Given {
    const clang::Expr* value = nullptr;  ///< If null, it has all that `alias` has.
    const clang::Decl* alias = nullptr;
    bool is_step = false;  ///< The value is added, as by +=.
    Callers caller;        ///< For a parameter.
  };

  explicit Addresses(const clang::ASTContext& context) : context_(context) {}

  /// Every statement comes before the first question.
  void note(const Site& site);
  std::vector<View> views_of(const clang::Expr& pointer) const;
  /// Null stands for memory.
  std::span<const Given> given_to(const clang::Decl* holder) const;

 private:
  class Search;

  void give(const clang::Decl* holder, const clang::Expr* value);
  void join(const clang::Decl* a, const clang::Decl* b);
  void note_call(const clang::Expr& call, const clang::FunctionDecl* callee);

  const clang::ASTContext& context_;
  std::map<const clang::Decl*, std::vector<Given>> given_;
};

}  // namespace ktune::detail::frontend
