#include "frontend/host/analysis.hpp"

#include <algorithm>

#include "frontend/host/analysis_reader.hpp"
#include "frontend/host/library.hpp"

namespace ktune::detail::frontend::host {

using llvm::dyn_cast;
using llvm::isa;

Arguments::Arguments(const clang::Expr& call) {
  if (const auto* construction = dyn_cast<clang::CXXConstructExpr>(&call)) {
    callee = construction->getConstructor();
    list.assign(construction->arg_begin(), construction->arg_end());
    return;
  }
  const auto& plain = llvm::cast<clang::CallExpr>(call);
  callee = plain.getDirectCallee();
  list.assign(plain.arg_begin(), plain.arg_end());
  if (const auto* member = dyn_cast<clang::CXXMemberCallExpr>(&call)) {
    object = member->getImplicitObjectArgument();
  } else if (isa<clang::CXXOperatorCallExpr>(call) &&
             llvm::isa_and_nonnull<clang::CXXMethodDecl>(callee)) {
    object = list.front();
    list.erase(list.begin());
  }
}

const Summary& Analysis::summary_of(const clang::FunctionDecl& declared) {
  const clang::FunctionDecl* function = &declared;
  declared.hasBody(function);
  const auto [found, is_new] = summaries_.try_emplace(function);
  Summary& summary = found->second;
  if (!is_new) return summary;
  if (const std::optional<Effects> known = known_effects(*function)) {
    summary.own = *known;
    // It stays unfinished, so that its arguments are taken to be kept.
    return summary;
  }
  const Span span = span_of(*function);
  if (function->isInvalidDecl() ||
      std::ranges::any_of(errors_, [&](Place error) { return span.contains(error); }))
    summary.own |= effect::unread;
  Reader(*this, summary, function).read_function();
  summary.is_finished = true;
  reached_.push_back(function);
  return summary;
}

Summary Analysis::summary_of(const clang::Stmt& statement) {
  Summary summary;
  Reader(*this, summary, nullptr).read(&statement);
  return summary;
}

void Analysis::reach(const clang::VarDecl& variable) {
  if (!variables_.insert(variable.getCanonicalDecl()).second) return;
  if (const clang::Expr* initialiser = variable.getAnyInitializer()) summary_of(*initialiser);
}

void Analysis::reach_entry(const clang::VarDecl& pointer, const clang::FunctionDecl& kernel) {
  variables_.insert(pointer.getCanonicalDecl());
  summary_of(kernel);
}

Effects Analysis::effects_of(const clang::FunctionDecl& function) {
  const auto known = effects_.find(&function);
  return known != effects_.end() ? known->second
                                 : effects_[&function] = effects_of(summary_of(function));
}

Effects Analysis::effects_of(const Summary& summary) {
  Effects effects = 0;
  std::set<const Summary*> seen{&summary};
  for (std::vector<const Summary*> pending{&summary}; !pending.empty();) {
    const Summary& current = *pending.back();
    pending.pop_back();
    effects |= current.own;
    const auto follow = [&](const Summary& next) {
      if (seen.insert(&next).second) pending.push_back(&next);
    };
    for (const clang::FunctionDecl* callee : current.callees) follow(summary_of(*callee));
    if ((current.own & effect::calls_pointer) != 0) follow(pointed_to_);
  }
  return effects;
}

Use Analysis::use_of(const clang::Expr& expression) const {
  const auto found = uses_.find(&expression);
  return found == uses_.end() ? Use{.reads = true, .writes = true, .keeps = true} : found->second;
}

bool Analysis::needs_order(const clang::Expr& call) {
  const auto* store = dyn_cast<clang::BinaryOperator>(&call);
  if (store != nullptr && (!isa<clang::CallExpr>(store->getRHS()->IgnoreParens()) ||
                           isa<clang::DeclRefExpr>(store->getLHS())))
    return false;
  std::vector<const clang::Expr*> arguments =
      store == nullptr ? Arguments(call).list
                       : std::vector<const clang::Expr*>{store->getLHS(), store->getRHS()};
  const auto may_act = [&](const clang::Expr* each) { return each->HasSideEffects(context_); };
  // The object of a member function is its first argument.
  if (const clang::Expr* object = store == nullptr ? Arguments(call).object : nullptr;
      object != nullptr && may_act(object))
    arguments.push_back(object);
  if (arguments.size() < 2 || std::ranges::none_of(arguments, may_act)) return false;
  std::vector<Summary> summaries;
  std::vector<Effects> effects;
  effects.reserve(arguments.size());
  for (const clang::Expr* argument : arguments)
    effects.push_back(effects_of(summaries.emplace_back(summary_of(*argument))));
  for (std::size_t first = 0; first < arguments.size(); ++first) {
    if ((effects[first] & effect::acts) == 0) continue;
    for (std::size_t other = 0; other < arguments.size(); ++other) {
      const auto is_seen = [&](const clang::Decl* variable) {
        return summaries[other].named.contains(variable);
      };
      if (other != first && ((effects[other] & (effect::acts | effect::loads)) != 0 ||
                             std::ranges::any_of(summaries[first].changed, is_seen)))
        return true;
    }
  }
  return false;
}

bool Analysis::polls(const clang::Stmt& loop) {
  const auto watches = [&](const clang::Stmt* part) {
    const Effects effects = part == nullptr ? 0 : effects_of(summary_of(*part));
    return (effects & (effect::watches | effect::stores_volatile)) == effect::watches;
  };
  if (isa<clang::CXXForRangeStmt>(loop)) return false;
  const auto* counted = dyn_cast<clang::ForStmt>(&loop);
  if (counted != nullptr && counted->getCond() != nullptr && counted->getInc() != nullptr)
    return watches(counted->getCond()) || watches(counted->getInc());
  Effects effects = 0;
  for (const clang::Stmt* part : loop.children())
    effects |= part == nullptr ? 0 : effects_of(summary_of(*part));
  // Threads that wait for each other in the loop let the others get on.
  return (effects & (effect::watches | effect::stores_volatile | effect::waits)) == effect::watches;
}

bool Analysis::is_common_volatile(const clang::Expr& place) const {
  if (!place.isGLValue() || !place.getType().isVolatileQualified() ||
      !is_in_users_text(context_.getSourceManager(), place.getExprLoc()))
    return false;
  for (const clang::Expr* whole = place.IgnoreParens();; whole = whole->IgnoreParens()) {
    const auto* member = dyn_cast<clang::MemberExpr>(whole);
    const auto* subscript = dyn_cast<clang::ArraySubscriptExpr>(whole);
    if (member != nullptr && !member->isArrow() &&
        !member->getMemberDecl()->getType()->isReferenceType()) {
      whole = member->getBase();
    } else if (subscript != nullptr && array_of(*subscript) != nullptr) {
      whole = array_of(*subscript);
    } else if (const auto* name = dyn_cast<clang::DeclRefExpr>(whole)) {
      const auto* variable = dyn_cast<clang::VarDecl>(name->getDecl());
      return variable == nullptr || !variable->hasLocalStorage() ||
             variable->getType()->isReferenceType();
    } else {
      // The value of an assignment is not read back.
      const auto* binary = dyn_cast<clang::BinaryOperator>(whole);
      const auto* unary = dyn_cast<clang::UnaryOperator>(whole);
      return (binary == nullptr || !binary->isAssignmentOp()) &&
             (unary == nullptr || !unary->isIncrementDecrementOp());
    }
  }
}

bool Analysis::hands_over_volatile(const clang::Expr& call) const {
  Arguments arguments(call);
  if (arguments.object != nullptr) arguments.list.push_back(arguments.object);
  const auto is_volatile = [&](const clang::Expr* argument) {
    return argument->isGLValue() && is_common_volatile(*argument->IgnoreParenImpCasts());
  };
  return arguments.callee != nullptr && !is_passing(*arguments.callee) &&
         std::ranges::any_of(arguments.list, is_volatile) &&
         !is_in_users_text(context_.getSourceManager(), arguments.callee->getLocation());
}

const clang::Expr* wrapped_by(const clang::Expr& expression) {
  using namespace clang;
  if (const auto* node = dyn_cast<ParenExpr>(&expression)) return node->getSubExpr();
  if (const auto* node = dyn_cast<FullExpr>(&expression)) return node->getSubExpr();
  if (const auto* node = dyn_cast<CXXDefaultArgExpr>(&expression)) return node->getExpr();
  if (const auto* node = dyn_cast<CXXDefaultInitExpr>(&expression)) return node->getExpr();
  if (const auto* node = dyn_cast<SubstNonTypeTemplateParmExpr>(&expression))
    return node->getReplacement();
  if (const auto* node = dyn_cast<CXXRewrittenBinaryOperator>(&expression))
    return node->getSemanticForm();
  if (const auto* node = dyn_cast<CompoundLiteralExpr>(&expression)) return node->getInitializer();
  if (const auto* node = dyn_cast<InitListExpr>(&expression))
    return node->isSemanticForm() && node->isTransparent() ? node->getInit(0) : nullptr;
  if (const auto* node = dyn_cast<DeclRefExpr>(&expression)) {
    const auto* binding = dyn_cast<BindingDecl>(node->getDecl());
    return binding == nullptr ? nullptr : binding->getBinding();
  }
  if (const auto* node = dyn_cast<UnaryOperator>(&expression))
    return node->getOpcode() == UO_Extension ? node->getSubExpr() : nullptr;
  if (const auto* node = dyn_cast<CastExpr>(&expression)) {
    const bool is_call = node->getCastKind() == CK_ConstructorConversion ||
                         node->getCastKind() == CK_UserDefinedConversion;
    const bool is_same =
        node->getCastKind() == CK_NoOp && node->isPRValue() && node->getType()->isRecordType();
    return is_call || is_same ? node->getSubExpr() : nullptr;
  }
  return nullptr;
}

const clang::Expr* array_of(const clang::ArraySubscriptExpr& subscript) {
  const auto* decay = dyn_cast<clang::ImplicitCastExpr>(subscript.getBase()->IgnoreParens());
  if (decay != nullptr && decay->getCastKind() == clang::CK_ArrayToPointerDecay)
    return decay->getSubExpr();
  return subscript.getBase()->getType()->isPointerType() ? nullptr : subscript.getBase();
}

const clang::Expr* copied_by(const clang::CXXConstructExpr& construction) {
  const clang::CXXConstructorDecl& constructor = *construction.getConstructor();
  return constructor.isTrivial() && constructor.isCopyOrMoveConstructor() ? construction.getArg(0)
                                                                          : nullptr;
}

bool is_immutable(const clang::VarDecl& variable) {
  const clang::QualType type = variable.getASTContext().getBaseElementType(variable.getType());
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  return type.isConstQualified() && !type.isVolatileQualified() && !is_shared(variable) &&
         (record == nullptr || !record->hasDefinition() || !record->hasMutableFields());
}

Effects operator_effects(const clang::BinaryOperator& operation, const clang::ASTContext& context) {
  const clang::BinaryOperatorKind kind =
      operation.isCompoundAssignmentOp()
          ? clang::BinaryOperator::getOpForCompoundAssignment(operation.getOpcode())
          : operation.getOpcode();
  const clang::Expr& right = *operation.getRHS();
  // The compiler may fuse a sum with a product in one place and not in another.
  if (right.getType()->isFloatingType())
    return kind == clang::BO_Add || kind == clang::BO_Sub ? effect::once : 0;
  if (kind != clang::BO_Div && kind != clang::BO_Rem) return 0;
  clang::Expr::EvalResult divisor;
  const bool is_safe = !right.containsErrors() && right.EvaluateAsInt(divisor, context) &&
                       divisor.Val.getInt().isStrictlyPositive();
  return is_safe ? 0 : effect::faults;
}

}  // namespace ktune::detail::frontend::host
