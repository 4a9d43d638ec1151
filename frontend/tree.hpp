#pragma once

// Small questions about Clang's syntax tree, which all of its readers share.

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Frontend/CompilerInstance.h>

#include "frontend/parser.hpp"

namespace ktune::detail::frontend {

/// Whether it is in the source or one of its headers, and not in a library's or in ktune's own.
bool is_users(const clang::SourceManager& sources, clang::SourceLocation at);
bool is_users(const clang::Decl& declaration);

/// With no path for what is built in.
Place place_of(const clang::SourceManager& sources, clang::SourceLocation at);
/// Origin::file, or nothing for a file that is not in the unit.
std::optional<std::size_t> file_in(const Unit& unit, Place place);
/// Where the unit has `size` bytes of its rendering. Nothing for what ktune wrote.
std::optional<Origin> origin_in(const Unit& unit, const Rendering& rendering, Place begin,
                                std::size_t size);
Span span_of(const clang::Decl& declaration);
/// "k.cu:3", as #line has it.
std::string line_of(const clang::SourceManager& sources, clang::SourceLocation at);
/// The text as it is written. Empty if only part of a macro's expansion makes it.
std::string written_text(const clang::ASTContext& context, clang::SourceRange range);

/// Empty for an operator, and whatever else has no identifier.
std::string_view identifier_of(const clang::NamedDecl& declaration);
/// "ns::blur", as it is written at the end of the source.
std::string qualified_name(const clang::NamedDecl& declaration);
/// For names that are to be valid at the end of the source.
clang::PrintingPolicy full_names(const clang::ASTContext& context);

/// Whether the source itself gives it the attribute.
template <class Attribute>
bool is_marked(const clang::Decl& declaration) {
  return std::ranges::any_of(declaration.specific_attrs<Attribute>(),
                             [](const Attribute* attribute) { return !attribute->isImplicit(); });
}
/// In C and C++ every free function counts.
bool is_kernel(const clang::FunctionDecl& function, Language language);

/// The value of a constant expression that fits, or 0.
std::uint32_t count_of(const clang::Expr* expression, const clang::ASTContext& context);

/// Releases of Clang differ in how they give the text of assembly.
inline std::string assembly_text(const clang::StringLiteral* literal) {
  return literal->getString().str();
}
inline std::string assembly_text(std::string text) { return text; }

/// The user's declarations at the level of namespaces, in order.
std::vector<const clang::Decl*> top_declarations(const Parsed& parsed);
std::vector<const clang::Decl*> top_declarations(clang::DeclContext::decl_range all);

/// What to do on the way through a declaration, with the code that the compiler adds. Any may be
/// empty. The first two return whether to go on into what they were given.
struct Visitor {
  std::function<bool(const clang::Decl&)> declaration;
  std::function<bool(const clang::Stmt&)> statement;
  std::function<void(const clang::Type&)> type;
  bool enters_instances = false;  ///< Those of each template that it meets.
};
void walk(const clang::Decl& declaration, const Visitor& visitor);

}  // namespace ktune::detail::frontend
