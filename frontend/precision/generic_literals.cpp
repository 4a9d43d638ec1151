#include "frontend/precision/generic_literals.hpp"

#include <clang/Lex/Lexer.h>
#include <fmt/core.h>

#include "frontend/precision/prelude.hpp"

namespace ktune::detail::frontend {
namespace {

using clang::Expr;
using llvm::dyn_cast;

bool is_in_instance(const Site& site) {
  const auto* scope = dyn_cast<clang::DeclContext>(&site.owner);
  for (scope = scope != nullptr ? scope : site.owner.getDeclContext(); scope != nullptr;
       scope = scope->getParent()) {
    const auto* function = dyn_cast<clang::FunctionDecl>(scope);
    if ((function != nullptr && function->isTemplateInstantiation()) ||
        llvm::isa<clang::ClassTemplateSpecializationDecl>(scope))
      return true;
  }
  return false;
}

/// Whether the value's type may follow a template's parameter. Inside an instance, too much does to
/// tell: the fields of a vector, the results of overloads.
bool may_be_generic(const clang::Stmt& value, bool is_inside, const clang::ASTContext& context) {
  const auto* expression = dyn_cast<Expr>(&value);
  if (expression == nullptr || expression->isValueDependent()) return false;
  const clang::QualType type = expression->getType();
  if (is_template_parameter(type)) return true;
  if (type->isIntegerType()) return false;
  if (is_inside && expression->isGLValue() && !expression->isEvaluatable(context)) return true;
  return std::ranges::any_of(value.children(), [&](const clang::Stmt* part) {
    return part != nullptr &&
           !(llvm::isa<Expr>(part) && llvm::cast<Expr>(part)->getType()->isFunctionPointerType()) &&
           may_be_generic(*part, is_inside, context);
  });
}

/// The other operands, arms or arguments, whose type the constant is to have.
std::vector<const Expr*> neighbours_of(const Site& site) {
  std::vector<const Expr*> all;
  const clang::Stmt* parent = site.parent();
  if (const auto* both = llvm::dyn_cast_or_null<clang::BinaryOperator>(parent)) {
    if (!both->isCommaOp() && !both->isLogicalOp()) all = {both->getLHS(), both->getRHS()};
  } else if (const auto* choice = llvm::dyn_cast_or_null<clang::ConditionalOperator>(parent)) {
    all = {choice->getTrueExpr(), choice->getFalseExpr()};
  } else if (parent != nullptr) {
    for (const Expr* argument : arguments_of(*parent)) {
      if (argument->getType()->isRealFloatingType()) all.push_back(argument);
    }
  }
  std::erase(all, &site.statement());
  return all;
}

/// The text of `other` in the file or in the macro's body that has the constant.
std::string text_beside_constant(const Expr& other, const Expr& constant,
                                 const clang::ASTContext& context) {
  if (!written_text(context, constant.getSourceRange()).empty())
    return written_text(context, other.getSourceRange());
  const clang::SourceManager& sources = context.getSourceManager();
  const clang::FileID body = sources.getFileID(constant.getBeginLoc());
  clang::SourceLocation first = other.getBeginLoc(), last = other.getEndLoc();
  while (first.isMacroID() && sources.getFileID(first) != body)
    first = sources.getImmediateExpansionRange(first).getBegin();
  while (last.isMacroID() && sources.getFileID(last) != body)
    last = sources.getImmediateExpansionRange(last).getEnd();
  return first.isMacroID() && last.isMacroID()
             ? written_text(context, {sources.getSpellingLoc(first), sources.getSpellingLoc(last)})
             : "";
}

/// Whether a call takes a template's parameter from its arguments.
bool deduces(const clang::Stmt* parent) {
  if (const auto* made = llvm::dyn_cast_or_null<clang::CXXConstructExpr>(parent))
    return made->getConstructor()->getPrimaryTemplate() != nullptr;
  const auto* call = llvm::dyn_cast_or_null<clang::CallExpr>(parent);
  if (call == nullptr || call->getDirectCallee() == nullptr ||
      call->getDirectCallee()->getPrimaryTemplate() == nullptr)
    return false;
  const Expr* callee = call->getCallee()->IgnoreParenImpCasts();
  if (const auto* member = dyn_cast<clang::MemberExpr>(callee))
    return !member->hasExplicitTemplateArgs();
  const auto* name = dyn_cast<clang::DeclRefExpr>(callee);
  return name == nullptr || !name->hasExplicitTemplateArgs();
}

}  // namespace

bool is_template_parameter(clang::QualType type) {
  while (!type.isNull() && !llvm::isa<clang::SubstTemplateTypeParmType>(type.getTypePtr())) {
    const auto* array = dyn_cast<clang::ArrayType>(type.getTypePtr());
    const clang::QualType inner = array != nullptr
                                      ? array->getElementType()
                                      : type->getLocallyUnqualifiedSingleStepDesugaredType();
    if (inner.getTypePtr() == type.getTypePtr()) return false;
    type = inner;
  }
  return !type.isNull();
}

std::string generic_constant(const Site& narrow, const std::string& wide,
                             const Spelling& spelling) {
  const Site site = narrow.widened();
  const clang::ASTContext& context = site.owner.getASTContext();
  const auto& constant = llvm::cast<Expr>(narrow.statement());
  const clang::QualType to = destination_of(site);
  // The compiler rounds it to whatever that is.
  if (is_template_parameter(to) && to->getBaseElementTypeUnsafe()->isRealFloatingType() &&
      !deduces(site.parent()))
    return wide;
  const bool is_inside = is_in_instance(site);
  for (const Expr* other : neighbours_of(site)) {
    if (!may_be_generic(*other, is_inside, context)) continue;
    std::string text;
    for (const Token& token : tokens_of(text_beside_constant(*other, constant, context)))
      text += token.text + ' ';
    // A lambda cannot stand in a decltype.
    if (!text.empty() && text.find_first_of("{#") == std::string::npos)
      return fmt::format("((decltype({}(({})))){})", real_like, spelling.convert(text), wide);
  }
  // An arm of ?: beside another constant goes where the result goes.
  if (!llvm::isa_and_nonnull<clang::ConditionalOperator>(site.parent())) return {};
  return is_template_parameter(destination_of({site.owner, site.path.first(site.path.size() - 1)}))
             ? wide
             : "";
}

}  // namespace ktune::detail::frontend
