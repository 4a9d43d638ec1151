#include "frontend/launches/leaves.hpp"

#include <clang/Lex/Lexer.h>
#include <clang/Lex/Preprocessor.h>

namespace ktune::detail::frontend {
namespace {

using clang::SourceLocation;

/// Where a token was before it was handed to any macro.
SourceLocation outside_arguments(const clang::SourceManager& sources, SourceLocation at) {
  while (sources.isMacroArgExpansion(at)) at = sources.getImmediateSpellingLoc(at);
  return at;
}

bool is_made_of_literals(const clang::SourceManager& sources, const clang::Stmt& statement) {
  if (llvm::isa<clang::IntegerLiteral>(statement)) return statement.getBeginLoc().isFileID();
  return llvm::isa<clang::ParenExpr, clang::BinaryOperator, clang::ImplicitCastExpr,
                   clang::ConstantExpr, clang::InitListExpr>(statement) &&
         std::ranges::all_of(statement.children(), [&](const clang::Stmt* part) {
           return is_made_of_literals(sources, *part);
         });
}

}  // namespace

SourcePlace source_place(const clang::SourceManager& sources, SourceLocation at) {
  const clang::PresumedLoc presumed = sources.getPresumedLoc(sources.getFileLoc(at));
  if (presumed.isInvalid()) return {};
  return {presumed.getFilename(), presumed.getLine(), presumed.getColumn()};
}

std::optional<std::int64_t> constant_value_of(const clang::Expr& expression,
                                              const clang::ASTContext& context) {
  clang::Expr::EvalResult result;
  if (expression.isValueDependent() || !expression.EvaluateAsInt(result, context))
    return std::nullopt;
  return result.Val.getInt().extOrTrunc(64).getSExtValue();
}

const clang::Expr* constant_initializer(const clang::ValueDecl& declaration) {
  if (const auto* enumerator = llvm::dyn_cast<clang::EnumConstantDecl>(&declaration))
    return enumerator->getInitExpr();
  const auto* variable = llvm::dyn_cast<clang::VarDecl>(&declaration);
  return variable != nullptr && !llvm::isa<clang::ParmVarDecl>(variable) &&
                 variable->getType().isConstQualified()
             ? variable->getAnyInitializer()
             : nullptr;
}

std::size_t Leaves::add(Key key, TermLeaf leaf) {
  const auto [known, is_new] = known_.try_emplace(std::move(key), leaves_.size());
  if (is_new) leaves_.push_back(std::move(leaf));
  return known->second;
}

SourcePlace Leaves::text_between(SourceLocation first, SourceLocation last) const {
  SourcePlace place = source_place(sources_, first);
  const SourcePlace end = source_place(sources_, last);
  if (end.line == place.line)
    place.length = end.column - place.column +
                   clang::Lexer::MeasureTokenLength(last, sources_, parsed_.compiler.getLangOpts());
  return place;
}

std::pair<std::string_view, const clang::MacroInfo*> Leaves::macro_at(SourceLocation at) const {
  clang::Preprocessor& preprocessor = parsed_.compiler.getPreprocessor();
  const clang::IdentifierInfo* name =
      preprocessor.getIdentifierInfo(preprocessor.getImmediateMacroName(at));
  return {name->getName(),
          preprocessor.getMacroDefinitionAtLoc(name, sources_.getExpansionLoc(at)).getMacroInfo()};
}

std::optional<std::size_t> Leaves::of_macro(const clang::Expr& expression) {
  const SourceLocation begin = outside_arguments(sources_, expression.getBeginLoc());
  if (!begin.isMacroID() || !expression.getType()->isIntegerType()) return std::nullopt;
  const auto [shown, macro] = macro_at(begin);
  if (macro == nullptr || macro->isFunctionLike() || macro->tokens_empty() ||
      !is_users(sources_, macro->getDefinitionLoc()) ||
      std::ranges::any_of(macro->tokens(), [](const clang::Token& token) {
        return token.getIdentifierInfo() != nullptr;
      }))
    return std::nullopt;
  const SourceLocation first = macro->tokens().front().getLocation();
  const SourceLocation last = macro->tokens().back().getLocation();
  const std::optional<std::int64_t> value =
      constant_value_of(expression, parsed_.compiler.getASTContext());
  if (!value || sources_.getSpellingLoc(begin) != first ||
      sources_.getSpellingLoc(expression.getEndLoc()) != last)
    return std::nullopt;
  return add({macro, {}},
             {TermLeaf::Kind::constant,
              std::string(shown.substr(shown.starts_with(value_prefix) ? value_prefix.size() : 0)),
              value, text_between(first, last)});
}

std::optional<std::size_t> Leaves::of_constant(const clang::ValueDecl& declaration) {
  const clang::Expr* value = constant_initializer(declaration);
  if (value == nullptr || !is_users(declaration) ||
      !declaration.getType()->isIntegralOrEnumerationType() ||
      !is_made_of_literals(sources_, *value))
    return std::nullopt;
  const auto* function =
      llvm::dyn_cast_or_null<clang::FunctionDecl>(declaration.getParentFunctionOrMethod());
  if (function != nullptr && !is_marked<clang::CUDAGlobalAttr>(*function) &&
      !is_marked<clang::CUDADeviceAttr>(*function))
    return std::nullopt;
  if (const auto* list = llvm::dyn_cast<clang::InitListExpr>(value->IgnoreImplicit());
      list != nullptr && list->getNumInits() == 1)
    value = list->getInit(0);
  const bool is_outer = declaration.getDeclContext()->getRedeclContext()->isFileContext();
  return add({&declaration, {}},
             {is_outer ? TermLeaf::Kind::constant : TermLeaf::Kind::inner_constant,
              std::string(identifier_of(declaration)),
              constant_value_of(*value, declaration.getASTContext()),
              text_between(value->getBeginLoc(), value->getEndLoc())});
}

std::optional<std::size_t> Leaves::of_literal(const clang::IntegerLiteral& literal) {
  SourceLocation at = outside_arguments(sources_, literal.getLocation());
  const auto opens_launch = [](const clang::Token& token) {
    return token.is(clang::tok::lesslessless);
  };
  if (const clang::MacroInfo* macro = at.isMacroID() ? macro_at(at).second : nullptr;
      macro != nullptr && std::ranges::any_of(macro->tokens(), opens_launch))
    at = sources_.getSpellingLoc(at);
  if (at.isMacroID() || !is_users(sources_, at)) return std::nullopt;
  return add({at.getPtrEncoding(), "literal"},
             {TermLeaf::Kind::literal,
              {},
              constant_value_of(literal, parsed_.compiler.getASTContext()),
              text_between(at, at)});
}

std::size_t Leaves::unknown(const void* identity, std::string part, std::string name,
                            SourceLocation at) {
  return add({identity, '?' + std::move(part)},
             {TermLeaf::Kind::unknown, std::move(name), {}, source_place(sources_, at)});
}

}  // namespace ktune::detail::frontend
