#include "frontend/host/argument_order.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "frontend/kernels.hpp"

namespace ktune::detail::frontend::host {
namespace {

using llvm::dyn_cast;
using llvm::isa;

/// An overloaded operator keeps the order of the built-in one, where that has any.
bool has_own_order(const clang::Expr& call) {
  using namespace clang;
  if (const auto* construction = dyn_cast<CXXConstructExpr>(&call))
    return construction->isListInitialization();
  const auto* operation = dyn_cast<CXXOperatorCallExpr>(&call);
  return operation != nullptr &&
         (operation->isAssignmentOp() ||
          contains(std::array{OO_LessLess, OO_GreaterGreater, OO_AmpAmp, OO_PipePipe, OO_Comma,
                              OO_Subscript, OO_ArrowStar, OO_PlusPlus, OO_MinusMinus},
                   operation->getOperator()));
}

/// Braces would then choose another constructor than parentheses do.
bool takes_initializer_list(const clang::CXXRecordDecl& record) {
  return std::ranges::any_of(record.decls(), [](const clang::Decl* member) {
    const auto* named = dyn_cast<clang::NamedDecl>(member);
    const auto* constructor = llvm::dyn_cast_or_null<clang::CXXConstructorDecl>(
        named == nullptr ? nullptr : named->getUnderlyingDecl()->getAsFunction());
    return constructor != nullptr && constructor->getNumParams() > 0 &&
           has_word(constructor->getParamDecl(0)->getType().getCanonicalType().getAsString(),
                    "initializer_list");
  });
}

/// The `p` of `p->f()`, where that calls an operator of p's class.
const clang::Expr& before_arrow(const clang::Expr& object) {
  const clang::Expr* inner = &object;
  while (const auto* call = dyn_cast<clang::CXXOperatorCallExpr>(inner->IgnoreImplicit())) {
    if (call->getOperator() != clang::OO_Arrow) break;
    inner = call->getArg(0);
  }
  return *inner;
}

bool names_this(const clang::Stmt& statement) {
  return isa<clang::CXXThisExpr>(statement) ||
         std::ranges::any_of(statement.children(), [](const clang::Stmt* part) {
           return part != nullptr && names_this(*part);
         });
}

bool can_be_moved(clang::QualType type) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  return record == nullptr || record->hasSimpleCopyConstructor() ||
         record->hasSimpleMoveConstructor() ||
         std::ranges::any_of(record->ctors(), [](const clang::CXXConstructorDecl* each) {
           return each->isCopyOrMoveConstructor() && !each->isDeleted() &&
                  each->getAccess() == clang::AS_public;
         });
}

}  // namespace

ArgumentOrder::Argument ArgumentOrder::describe(const clang::Expr& argument, Range tokens,
                                                bool may_be_referred_to) const {
  const clang::ASTContext& context = analysis_.context();
  const clang::Expr& written = *argument.IgnoreUnlessSpelledInSource();
  const clang::QualType type = argument.getType().getCanonicalType().getUnqualifiedType();
  const bool is_temporary = isa<clang::MaterializeTemporaryExpr>(argument);
  const bool is_value = argument.isPRValue() || is_temporary;
  // The result may refer to a temporary, as that of std::max does.
  const bool must_last = is_temporary && may_be_referred_to;
  const bool is_braced = source_.kind(tokens.first) == clang::tok::l_brace;
  const bool is_converted = is_value && !context.hasSameUnqualifiedType(type, written.getType());
  const bool is_fixed = isa<clang::CXXThisExpr>(written) ||
                        (!is_value && isa<clang::DeclRefExpr>(written)) ||
                        argument.isEvaluatable(context);

  Argument found{.last = tokens.last,
                 .is_moved = !is_fixed || must_last,
                 .is_read = is_value && written.isLValue(),
                 .needs_type = is_braced || (is_converted && must_last),
                 .is_pinned = argument.isPRValue() && !can_be_moved(type)};
  const bool runs_code =
      is_converted && (type->isRecordType() || written.getType()->isRecordType());
  if ((found.needs_type || runs_code) && is_nameable(type) && !type->isArrayType())
    found.type = type.getAsString(full_names(context));
  return found;
}

void ArgumentOrder::note_argument(Call& call, const clang::Expr& argument,
                                  bool may_be_referred_to) const {
  if (const auto* usual = dyn_cast<clang::CXXDefaultArgExpr>(&argument)) {
    // Its temporary would end with the lambda.
    if (may_be_referred_to &&
        isa<clang::MaterializeTemporaryExpr>(usual->getExpr()->IgnoreParenImpCasts()))
      call.is_possible = false;
    return;
  }
  const clang::Expr& written = *argument.IgnoreUnlessSpelledInSource();
  std::optional<Range> tokens = source_.range_of(written.getSourceRange());
  if (!tokens || written.isImplicitCXXThis()) return;
  // With its parentheses, which the dots of a pack would follow.
  if (const auto outer = source_.range_of(argument.getSourceRange()))
    tokens = Range{std::min(tokens->first, outer->first), std::max(tokens->last, outer->last)};
  const Argument own = describe(argument, *tokens, may_be_referred_to);
  // What is written must suit every instance, and every element of a pack.
  Argument& all = call.arguments.try_emplace(tokens->first, own).first->second;
  all.is_moved = all.is_moved || own.is_moved;
  all.is_read = all.is_read && own.is_read;
  all.needs_type = all.needs_type || own.needs_type;
  all.is_pinned = all.is_pinned || own.is_pinned;
  if (all.type != own.type) all.type.clear();
}

std::optional<ArgumentOrder::Range> ArgumentOrder::note(const clang::Expr& call, Range body) {
  const Arguments arguments(call);
  if (has_own_order(call) || arguments.list.empty()) return std::nullopt;
  const auto* construction = dyn_cast<clang::CXXConstructExpr>(&call);
  if (construction != nullptr && construction->getParenOrBraceRange().isInvalid())
    return std::nullopt;
  const bool takes_braces = construction != nullptr &&
                            !takes_initializer_list(*construction->getConstructor()->getParent());
  const std::optional<Range> tokens =
      source_.range_of(takes_braces ? construction->getParenOrBraceRange() : call.getSourceRange());
  if (!tokens) return std::nullopt;
  Call& noted = calls_[{tokens->first, tokens->last}];
  noted.takes_braces = takes_braces;
  if (tokens->first >= body.first && tokens->last <= body.last) noted.capture = "&";
  if (noted.capture.empty() && names_this(call)) noted.capture = "this";
  if (construction != nullptr && !takes_braces && !isa<clang::CXXTemporaryObjectExpr>(call))
    noted.is_possible = false;

  const bool may_refer =
      call.isGLValue() || !(call.getType()->isArithmeticType() || call.getType()->isVoidType());
  if (arguments.object != nullptr) {
    note_argument(noted, before_arrow(*arguments.object), may_refer);
  } else if (arguments.callee == nullptr) {
    note_argument(noted, *llvm::cast<clang::CallExpr>(call).getCallee(), false);
  }
  for (const clang::Expr* argument : arguments.list) {
    if (!takes_braces) note_argument(noted, *argument, may_refer);
  }
  if (const auto* method = dyn_cast<clang::CXXMemberCallExpr>(&call)) {
    const auto* member = dyn_cast<clang::MemberExpr>(method->getCallee()->IgnoreParens());
    if (member != nullptr && member->hasExplicitTemplateArgs() && !member->hasTemplateKeyword() &&
        !member->isImplicitAccess())
      noted.member_template = source_.index_of(member->getMemberLoc());
  }
  return analysis_.needs_order(call) ? tokens : std::nullopt;
}

bool ArgumentOrder::rewrite(Range tokens) {
  const Call& call = calls_.at({tokens.first, tokens.last});
  if (call.takes_braces) {
    source_.replace(tokens.first, "{");
    source_.replace(tokens.last, "}");
    return true;
  }
  std::vector<std::string> values;
  std::vector<std::string> parameters;
  bool follows_pack = false;
  for (const auto& [first, argument] : call.arguments) {
    if (!argument.is_moved && !follows_pack) continue;
    // The last argument is evaluated last in the call itself.
    if (argument.is_pinned && first == call.arguments.rbegin()->first) continue;
    if (argument.is_pinned || (argument.needs_type && argument.type.empty())) return false;
    const bool is_pack = source_.kind(argument.last + 1) == clang::tok::ellipsis;
    const bool is_read = argument.is_read && argument.type.empty();
    const std::string text = source_.take({first, argument.last});
    const bool is_braced = source_.kind(first) == clang::tok::l_brace;
    values.push_back(fmt::format("{}({}){}",
                                 is_read ? "::__ktune::value_of"
                                 : argument.type.empty()
                                     ? ""
                                     : "::__ktune::converted<" + argument.type + '>',
                                 is_braced ? text : '(' + text + ')', is_pack ? "..." : ""));
    if (follows_pack) {
      // Only a lambda's last parameter can be a pack, so that one takes the rest too.
      source_.erase({first - 1, argument.last + (is_pack ? 1 : 0)});
      continue;
    }
    const std::string name = fmt::format("__argument_{}", first);
    parameters.push_back((is_pack ? "auto&&... " : "auto&& ") + name);
    source_.replace(first, is_read ? name : fmt::format("static_cast<decltype({0})>({0})", name));
    follows_pack = is_pack;
  }
  if (values.empty()) return true;
  if (const auto name = call.member_template) source_.wrap({*name, *name}, "template", "");
  // After a parenthesis, GCC would take a class's name for the start of a cast.
  source_.wrap(tokens,
               fmt::format("::__ktune::as_place(::__ktune::InOrder{{{}}})(["
                           "{}]({}) -> decltype(auto) {{ return ",
                           join(values), call.capture, join(parameters)),
               "; })");
  return call.is_possible;
}

}  // namespace ktune::detail::frontend::host
