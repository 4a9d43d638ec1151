#include "frontend/host/keywords.hpp"

#include <fmt/core.h>

#include "frontend/host/library.hpp"

namespace ktune::detail::frontend::host {
namespace {

using llvm::dyn_cast;
namespace tok = clang::tok;

void rewrite_tokens(bool may_wait, const clang::SourceManager& sources, ExpandedSource& source) {
  for (std::size_t at = 0; at < source.size(); ++at) {
    if (source.spelling(at).empty()) continue;
    if (source.kind(at) == tok::kw___attribute) {
      const std::size_t end = source.partner_of(at + 1);
      if (sources.getFilename(sources.getSpellingLoc(source.location(at))) ==
          llvm::StringRef(prelude_path))
        source.erase({at, end});
      at = end;
    } else if (source.kind(at) == tok::kw___noinline__ && source.kind(at - 1) != tok::coloncolon) {
      source.replace(at, "__attribute__((__noinline__))");
    } else if (source.kind(at) == tok::kw_restrict && may_wait) {
      source.erase({at, at});
    }
  }
}

/// `is_repeated` says that its scope has declared it already, which a definition may not do.
void bind_dynamic_shared(const clang::VarDecl& variable, bool is_repeated, ExpandedSource& source) {
  const auto first = source.index_of(variable.getBeginLoc()),
             name = source.index_of(variable.getLocation());
  if (!first || !name || source.spelling(*name).empty()) return;
  std::size_t end = *name;
  while (source.kind(end) != tok::comma && source.kind(end) != tok::semi && end < source.size())
    end = source.partner_of(end) + 1;
  std::size_t begin = *first;
  while (source.kind(begin - 1) == tok::kw_extern || source.kind(begin - 1) == tok::string_literal)
    --begin;
  for (std::size_t at = begin; at < end; ++at) {
    if (source.kind(at) == tok::kw_alignas) source.erase({at, source.partner_of(at + 1)});
    if (source.kind(at) != tok::kw_extern) continue;
    source.replace(at, "static");
    if (source.kind(at + 1) == tok::string_literal) source.erase({at + 1, at + 1});
  }
  const std::string own =
      is_repeated ? fmt::format("__ktune_again_{}", *name) : source.spelling(*name);
  source.replace(*name, "(&" + own + ")");
  // The section keeps the reference from being counted as static shared memory.
  source.wrap(
      {end - 1, end - 1}, "",
      fmt::format(
          "{} = ::__ktune::dynamic_shared<decltype({})>()",
          variable.isLocalExternDecl() ? "" : "__attribute__((__section__(\".tbss.__ktune\")))",
          own));
}

/// Clang would give each thread its own __shared__ union if that has no name.
void name_shared_union(const clang::DeclStmt& statement, ExpandedSource& source) {
  const auto* record = dyn_cast<clang::RecordDecl>(*statement.decl_begin());
  const auto range = source.range_of(statement.getSourceRange());
  if (record == nullptr || !record->isAnonymousStructOrUnion() || !range ||
      source.spelling(range->last).empty())
    return;
  std::size_t at = range->first;
  while (at < range->last && source.kind(at) != tok::kw_thread_local)
    at = source.partner_of(at) + 1;
  if (at >= range->last) return;
  const std::string name = fmt::format("__ktune_union_{}", at);
  std::string members;
  for (const clang::Decl* member : record->decls()) {
    const auto* field = dyn_cast<clang::ValueDecl>(member);
    if (field != nullptr && field->getIdentifier() != nullptr)
      members +=
          fmt::format("[[__maybe_unused__]] auto& {0} = {1}.{0};", field->getNameAsString(), name);
  }
  source.wrap({range->last, range->last}, name, members);
}

}  // namespace

void rename_hiding_variables(const std::vector<const clang::Decl*>& declarations,
                             const std::set<clang::SourceLocation>& places,
                             ExpandedSource& source) {
  if (places.empty()) return;
  const auto rename = [&](const clang::Decl& named, clang::SourceLocation mention) {
    const auto* variable = dyn_cast<clang::VarDecl>(&named);
    const auto at = source.index_of(mention);
    if (variable != nullptr && places.contains(named.getLocation()) && at &&
        !source.spelling(*at).empty())
      source.replace(*at, "__hiding_" + variable->getNameAsString());
  };
  Visitor visitor;
  visitor.declaration = [&](const clang::Decl& inner) {
    rename(inner, inner.getLocation());
    return true;
  };
  visitor.statement = [&](const clang::Stmt& inner) {
    if (const auto* name = dyn_cast<clang::DeclRefExpr>(&inner))
      rename(*name->getDecl(), name->getLocation());
    return true;
  };
  for (const clang::Decl* declaration : declarations) walk(*declaration, visitor);
}

std::string rewrite_keywords(const std::vector<const clang::Decl*>& declarations, bool may_wait,
                             const clang::SourceManager& sources, ExpandedSource& source) {
  rewrite_tokens(may_wait, sources, source);
  std::set<std::pair<const void*, std::string_view>> dynamic;
  const auto visit = [&](const clang::Decl* declaration, const void* scope) {
    const auto* variable = dyn_cast<clang::VarDecl>(declaration);
    if (variable != nullptr && is_shared(*variable) && !variable->hasInit() &&
        variable->isThisDeclarationADefinition() == clang::VarDecl::DeclarationOnly &&
        !variable->isStaticDataMember())
      bind_dynamic_shared(*variable, !dynamic.emplace(scope, identifier_of(*variable)).second,
                          source);
  };
  Visitor visitor;
  visitor.statement = [&](const clang::Stmt& scope) {
    for (const clang::Stmt* part : scope.children()) {
      const auto* group = llvm::dyn_cast_or_null<clang::DeclStmt>(part);
      if (group == nullptr) continue;
      name_shared_union(*group, source);
      for (const clang::Decl* each : group->decls()) visit(each, &scope);
    }
    return true;
  };
  std::set<std::string> names;
  for (const clang::Decl* declaration : declarations) {
    visit(declaration, declaration->getDeclContext()->getRedeclContext()->getPrimaryContext());
    walk(*declaration, visitor);
    const auto* variable = dyn_cast<clang::VarDecl>(declaration);
    const auto at = source.index_of(declaration->getLocation());
    if (variable != nullptr && at && !source.spelling(*at).empty() &&
        variable->getKind() == clang::Decl::Var && mark_on(*variable, "ktune_device") != nullptr &&
        !is_shared(*variable) && !variable->isStaticDataMember() &&
        variable->isThisDeclarationADefinition() != clang::VarDecl::DeclarationOnly)
      names.insert(qualified_name(*variable));
  }
  std::string table;
  for (const std::string& name : names)
    table += fmt::format("::__ktune::variable(\"{0}\", ::{0}), ", name);
  return "#line 1 \"<variables>\"\nextern \"C\" __attribute__((__visibility__(\"default\"), "
         "__used__)) "
         "const ::__ktune::Variable __ktune_variables[] = {" +
         table + "{}};\n";
}

}  // namespace ktune::detail::frontend::host
