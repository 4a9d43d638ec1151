#include "frontend/tree.hpp"

#include <clang/AST/RecursiveASTVisitor.h>
#include <clang/Basic/Version.h>
#include <clang/Lex/Lexer.h>
#include <fmt/core.h>

#include "core/work/source/language.hpp"

namespace ktune::detail::frontend {
namespace {

// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method):
// Clang's way.
class Walker : public clang::RecursiveASTVisitor<Walker> {
 public:
  explicit Walker(const Visitor& visitor) : visitor_(visitor) {}

  bool shouldVisitImplicitCode() const { return true; }
  bool shouldVisitTemplateInstantiations() const { return visitor_.enters_instances; }

  bool TraverseDecl(clang::Decl* declaration) {
    if (declaration == nullptr || (visitor_.declaration && !visitor_.declaration(*declaration)))
      return true;
    return RecursiveASTVisitor::TraverseDecl(declaration);
  }
  bool dataTraverseStmtPre(clang::Stmt* statement) const {
    return !visitor_.statement || visitor_.statement(*statement);
  }
  bool VisitType(clang::Type* type) const {
    if (visitor_.type) visitor_.type(*type);
    return true;
  }

 private:
  const Visitor& visitor_;
};
// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

template <class Declarations>
void gather(const Declarations& declarations, std::vector<const clang::Decl*>& found) {
  for (const clang::Decl* declaration : declarations) {
    if (declaration->isImplicit() || !is_users(*declaration)) continue;
    if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declaration)) {
      gather(llvm::cast<clang::DeclContext>(declaration)->decls(), found);
    } else {
      found.push_back(declaration);
    }
  }
}

}  // namespace

bool is_users(const clang::SourceManager& sources, clang::SourceLocation at) {
  if (at.isInvalid()) return false;
  const clang::SourceLocation used = sources.getExpansionLoc(at);
  return !sources.isInSystemHeader(used) &&
         sources.getFileEntryForID(sources.getFileID(used)) != nullptr;
}

bool is_users(const clang::Decl& declaration) {
  return is_users(declaration.getASTContext().getSourceManager(), declaration.getLocation());
}

Place place_of(const clang::SourceManager& sources, clang::SourceLocation at) {
  if (at.isInvalid()) return {};
  const auto [file, offset] = sources.getDecomposedExpansionLoc(at);
  const auto entry = sources.getFileEntryRefForID(file);
  return entry ? Place{interned(entry->getName()), offset} : Place();
}

std::optional<std::size_t> file_in(const Unit& unit, Place place) {
  if (place.path == nullptr || !place.path->starts_with(unit_folder)) return std::nullopt;
  if (*place.path == source_path || *place.path == preamble_path) return 0;
  const auto header =
      std::ranges::find(unit.headers, fs::path(*place.path).filename().native(), &UnitFile::name);
  if (header == unit.headers.end()) return std::nullopt;
  return header - unit.headers.begin() + 1;
}

std::optional<Origin> origin_in(const Unit& unit, const Rendering& rendering, Place begin,
                                std::size_t size) {
  const std::optional<std::size_t> file = file_in(unit, begin);
  if (!file) return std::nullopt;
  const auto changed = rendering.headers.find(*file);
  if (*file != 0 && changed == rendering.headers.end())
    return Origin{*file, begin.offset, begin.offset + size};
  const EditedText& text = *file != 0                     ? changed->second
                           : *begin.path == preamble_path ? rendering.preamble
                                                          : rendering.rest;
  const auto from = text.origin_of(begin.offset);
  const auto to = text.origin_of(begin.offset + size - 1);
  return from && to ? std::optional(Origin{*file, *from, *to + 1}) : std::nullopt;
}

Span span_of(const clang::Decl& declaration) {
  const clang::SourceManager& sources = declaration.getASTContext().getSourceManager();
  clang::SourceRange range = declaration.getSourceRange();
  if (const auto* function = llvm::dyn_cast<clang::FunctionDecl>(&declaration);
      function != nullptr && function->getDescribedFunctionTemplate() != nullptr)
    range.setBegin(function->getDescribedFunctionTemplate()->getBeginLoc());
  const Place begin = place_of(sources, range.getBegin());
  const Place end = range.getEnd().isValid()
                        ? place_of(sources, sources.getExpansionRange(range.getEnd()).getEnd())
                        : begin;
  return {begin, end.path == begin.path ? std::max(begin, end) : begin};
}

std::string line_of(const clang::SourceManager& sources, clang::SourceLocation at) {
  const clang::PresumedLoc presumed = sources.getPresumedLoc(at);
  return presumed.isValid() ? fmt::format("{}:{}", presumed.getFilename(), presumed.getLine()) : "";
}

std::string written_text(const clang::ASTContext& context, clang::SourceRange range) {
  return clang::Lexer::getSourceText(clang::CharSourceRange::getTokenRange(range),
                                     context.getSourceManager(), context.getLangOpts())
      .str();
}

std::string_view identifier_of(const clang::NamedDecl& declaration) {
  const clang::IdentifierInfo* identifier = declaration.getIdentifier();
  return identifier == nullptr ? std::string_view() : std::string_view(identifier->getName());
}

std::string qualified_name(const clang::NamedDecl& declaration) {
  std::string name(identifier_of(declaration));
  for (const clang::DeclContext* scope = declaration.getDeclContext(); scope != nullptr;
       scope = scope->getParent()) {
    const auto* named = llvm::dyn_cast<clang::NamedDecl>(scope);
    if (named != nullptr && !identifier_of(*named).empty())
      name.insert(0, std::string(identifier_of(*named)) + "::");
  }
  return name;
}

clang::PrintingPolicy full_names(const clang::ASTContext& context) {
  clang::PrintingPolicy policy = context.getPrintingPolicy();
  policy.FullyQualifiedName = true;
  policy.SuppressUnwrittenScope = true;
  policy.SuppressTagKeyword = true;
  policy.SuppressDefaultTemplateArgs = false;
  policy.AnonymousTagLocations = false;
  policy.UsePreferredNames = false;
  return policy;
}

bool is_kernel(const clang::FunctionDecl& function, Language language) {
  if (llvm::isa<clang::CXXMethodDecl>(function) || identifier_of(function).empty()) return false;
  if (is_plain(language)) return true;
#if CLANG_VERSION_MAJOR >= 21
  using OpenClKernel = clang::DeviceKernelAttr;
#else
  using OpenClKernel = clang::OpenCLKernelAttr;
#endif
  return function.hasAttr<clang::CUDAGlobalAttr>() || function.hasAttr<OpenClKernel>();
}

std::uint32_t count_of(const clang::Expr* expression, const clang::ASTContext& context) {
  clang::Expr::EvalResult result;
  if (expression == nullptr || expression->isValueDependent() ||
      !expression->EvaluateAsInt(result, context))
    return 0;
  const llvm::APSInt& value = result.Val.getInt();
  return value.isNegative() || value.getActiveBits() > 32
             ? 0
             : static_cast<std::uint32_t>(value.getZExtValue());
}

std::vector<const clang::Decl*> top_declarations(const Parsed& parsed) {
  const clang::TranslationUnitDecl& unit =
      *parsed.compiler.getASTContext().getTranslationUnitDecl();
  return top_declarations(parsed.skips_preamble ? unit.noload_decls() : unit.decls());
}

std::vector<const clang::Decl*> top_declarations(clang::DeclContext::decl_range all) {
  std::vector<const clang::Decl*> found;
  gather(all, found);
  return found;
}

void walk(const clang::Decl& declaration, const Visitor& visitor) {
  Walker(visitor).TraverseDecl(const_cast<clang::Decl*>(&declaration));
}

}  // namespace ktune::detail::frontend
