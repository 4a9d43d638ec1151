#pragma once

#include <clang/Lex/MacroInfo.h>

#include "core/work/source/launch_reading.hpp"
#include "frontend/tree.hpp"

namespace ktune::detail::frontend {

/// With no length, and for a place inside a macro that of the macro's use.
SourcePlace source_place(const clang::SourceManager& sources, clang::SourceLocation at);

/// The leaves of a source's terms, each once.
class Leaves {
 public:
  Leaves(const Parsed& parsed, std::vector<TermLeaf>& leaves)
      : parsed_(parsed), sources_(parsed.compiler.getSourceManager()), leaves_(leaves) {}

  /// If the expression is all of a macro of the user's that is made of numbers alone.
  std::optional<std::size_t> of_macro(const clang::Expr& expression);
  /// If it is a constant or an enumerator of the user's that is set to numbers alone, and is no
  /// local variable of host code.
  std::optional<std::size_t> of_constant(const clang::ValueDecl& declaration);
  /// If it is written where the user can edit it.
  std::optional<std::size_t> of_literal(const clang::IntegerLiteral& literal);
  /// `identity` and `part` tell it from others.
  std::size_t unknown(const void* identity, std::string part, std::string name,
                      clang::SourceLocation at);

  TermLeaf& operator[](std::size_t index) { return leaves_[index]; }
  std::size_t size() const { return leaves_.size(); }

 private:
  using Key = std::pair<const void*, std::string>;

  std::size_t add(Key key, TermLeaf leaf);
  /// The name and the definition of the macro that a token comes from.
  std::pair<std::string_view, const clang::MacroInfo*> macro_at(clang::SourceLocation at) const;
  /// From the first of these tokens to the last, as they are spelled.
  SourcePlace text_between(clang::SourceLocation first, clang::SourceLocation last) const;

  const Parsed& parsed_;
  const clang::SourceManager& sources_;
  std::vector<TermLeaf>& leaves_;
  std::map<Key, std::size_t> known_;
};

/// The value of a constant expression of an integer type.
std::optional<std::int64_t> constant_value_of(const clang::Expr& expression,
                                              const clang::ASTContext& context);

/// What a constant or an enumerator is set to, or null for anything else.
const clang::Expr* constant_initializer(const clang::ValueDecl& declaration);

}  // namespace ktune::detail::frontend
