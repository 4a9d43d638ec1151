#pragma once

// Reads a source in double, as it is written, for what a change of spelling would get wrong.

#include <span>

#include "frontend/precision/hints.hpp"
#include "frontend/tree.hpp"

namespace ktune::detail::frontend {

struct Review {
  /// The convertible names that the source declares for something of its own.
  Words own_names;
  /// By Origin::file.
  std::map<std::size_t, Replacements> replacements;
  /// Each is a line such as "k.cu:3: error: ...".
  std::vector<std::string> errors;
  /// The same, by the kernel or the template of kernels that reaches them.
  std::map<std::string, std::vector<std::string>> refusals;
};

/// Declares dbl and its kin, and the other names that a conversion would have supplied.
std::string prologue_for_review(const Hints& hints, const Spelling& spelling);

/// Only what a kernel reaches can be an error.
Review review(const Parsed& parsed, const Rendering& rendering, const Spelling& spelling);

/// A statement in the code that kernels reach.
struct Site {
  /// The function or variable whose body or initializer it is in.
  const clang::Decl& owner;
  /// From the outermost statement to itself.
  std::span<const clang::Stmt* const> path;

  const clang::Stmt& statement() const { return *path.back(); }
  /// The same statement with the brackets and the casts around it that change nothing.
  Site widened() const;
  /// Null at the top.
  const clang::Stmt* parent() const { return path.size() < 2 ? nullptr : path[path.size() - 2]; }
};

/// Adds an error, unless its line has one already.
void refuse(Review& review, const clang::SourceManager& sources, clang::SourceLocation at,
            const std::string& cause);

/// The name of the library's or the compiler's function that it calls, else empty.
std::string_view library_callee(const clang::Stmt& call);
/// Also of a call that Clang could not resolve.
std::span<const clang::Expr* const> arguments_of(const clang::Stmt& call);

/// Whether it is dbl or one of its kin, or another name for double that is not converted.
bool stays_double(clang::QualType type);
/// The same for a value, which keeps the type of any such operand.
bool stays_double(const clang::Expr& value);
/// Null unless the list is a structure's, and the item is for one of its own fields.
const clang::FieldDecl* field_set_by(const clang::InitListExpr& list, const clang::Stmt& item);
/// The type that a value is stored, passed, returned or cast as, if it is any of those.
clang::QualType destination_of(const Site& site);

}  // namespace ktune::detail::frontend
