#include "frontend/precision/addresses.hpp"

namespace ktune::detail::frontend {
namespace {

using clang::Expr;
using llvm::dyn_cast;

constexpr int most_search_steps = 4096;

/// Whether it has room for an address, and would not say of what.
bool may_hide_address(clang::QualType whole) {
  if (whole.isNull()) return false;
  const clang::Type& type = *whole.getNonReferenceType()->getBaseElementTypeUnsafe();
  if (type.isPointerType()) return content_of(type.getPointeeType()) == Content::bytes;
  using Builtin = clang::BuiltinType;
  return type.isSpecificBuiltinType(Builtin::Long) || type.isSpecificBuiltinType(Builtin::ULong) ||
         type.isSpecificBuiltinType(Builtin::LongLong) ||
         type.isSpecificBuiltinType(Builtin::ULongLong);
}

/// The variable or field that an lvalue names, or is an element of. Null for memory.
const clang::Decl* holder_of(const Expr& place) {
  const Expr* inner = place.IgnoreParenImpCasts();
  if (const auto* use = dyn_cast<clang::DeclRefExpr>(inner))
    return use->getDecl()->getCanonicalDecl();
  if (const auto* member = dyn_cast<clang::MemberExpr>(inner))
    return member->getMemberDecl()->getCanonicalDecl();
  const auto* element = dyn_cast<clang::ArraySubscriptExpr>(inner);
  return element != nullptr && element->getBase()->IgnoreParenImpCasts()->getType()->isArrayType()
             ? holder_of(*element->getBase())
             : nullptr;
}

/// Null for a library's function, and for one that has no body.
const clang::FunctionDecl* users_definition(const clang::FunctionDecl* callee) {
  const clang::FunctionDecl* body = callee == nullptr ? nullptr : callee->getDefinition();
  return body != nullptr && is_users(*body) ? body : nullptr;
}

const clang::Decl* function_around(const Site& site) {
  const clang::Decl* function = &site.owner;
  for (const clang::Stmt* outer : site.path) {
    if (const auto* lambda = dyn_cast<clang::LambdaExpr>(outer))
      function = lambda->getCallOperator();
  }
  return function->getCanonicalDecl();
}

}  // namespace

bool has_doubles(Content content) {
  return content == Content::doubles || content == Content::both;
}

Content content_of(clang::QualType type) {
  if (type.isNull() || type->isDependentType()) return Content::bytes;
  if (stays_double(type)) return Content::others;
  if (const clang::ArrayType* array = type->getAsArrayTypeUnsafe())
    return content_of(array->getElementType());
  if (const auto* lanes = type->getAs<clang::VectorType>())
    return content_of(lanes->getElementType()) == Content::doubles ? Content::doubles
                                                                   : Content::others;
  if (const auto* complex = type->getAs<clang::ComplexType>())
    return content_of(complex->getElementType());
  if (type->isSpecificBuiltinType(clang::BuiltinType::Double)) return Content::doubles;
  if (type->isIncompleteType() || type->isCharType() || type->isStdByteType())
    return Content::bytes;
  const clang::RecordDecl* record = type->getAsRecordDecl();
  if (record == nullptr) return Content::others;
  std::set<Content> parts;
  for (const clang::FieldDecl* field : record->fields()) parts.insert(content_of(field->getType()));
  if (const auto* derived = dyn_cast<clang::CXXRecordDecl>(record)) {
    for (const clang::CXXBaseSpecifier& base : derived->bases())
      parts.insert(content_of(base.getType()));
  }
  if (parts.size() < 2) return parts.empty() ? Content::bytes : *parts.begin();
  return std::ranges::any_of(parts, has_doubles) ? Content::both : Content::others;
}

bool are_consistent(const Callers& a, const Callers& b) {
  return std::ranges::all_of(a, [&](const auto& each) {
    const auto other = b.find(each.first);
    return other == b.end() || other->second == each.second;
  });
}

void Addresses::give(const clang::Decl* holder, const Expr* value) {
  if (value == nullptr) return;
  const auto* list = dyn_cast<clang::InitListExpr>(value->IgnoreImplicit());
  if (list != nullptr && !list->getType()->isRecordType()) {
    for (const Expr* item : list->inits()) give(holder, item);
  } else if (may_hide_address(value->getType())) {
    given_[holder].push_back({value});
  }
}

void Addresses::join(const clang::Decl* a, const clang::Decl* b) {
  if (a == b) return;
  given_[a].push_back({.alias = b});
  given_[b].push_back({.alias = a});
}

void Addresses::note_call(const Expr& call, const clang::FunctionDecl* callee) {
  const clang::FunctionDecl* body = users_definition(callee);
  const auto arguments = arguments_of(call);
  for (unsigned i = 0; body != nullptr && i < body->getNumParams() && i < arguments.size(); ++i) {
    const clang::ParmVarDecl* parameter = body->getParamDecl(i);
    const clang::QualType type = parameter->getType();
    // Integers of any width, since they may be sizes.
    if (!may_hide_address(type) && !type->isIntegerType()) continue;
    given_[parameter].push_back({.value = arguments[i], .caller = {{body, &call}}});
    if (type->isReferenceType() && !type.getNonReferenceType().isConstQualified())
      given_[holder_of(*arguments[i])].push_back({.alias = parameter, .caller = {{body, &call}}});
  }
}

void Addresses::note(const Site& site) {
  const clang::Stmt& statement = site.statement();
  const auto* expression = dyn_cast<Expr>(&statement);
  if (site.parent() == nullptr) give(site.owner.getCanonicalDecl(), expression);
  if (const auto* declared = dyn_cast<clang::DeclStmt>(&statement)) {
    for (const clang::Decl* each : declared->decls()) {
      const auto* variable = dyn_cast<clang::VarDecl>(each);
      if (variable == nullptr || !variable->hasInit()) continue;
      give(variable, variable->getInit());
      if (variable->getType()->isReferenceType() && may_hide_address(variable->getType()))
        given_[holder_of(*variable->getInit())].push_back({.alias = variable});
    }
  } else if (const auto* store = dyn_cast<clang::BinaryOperator>(&statement)) {
    if (store->getOpcode() == clang::BO_Assign) give(holder_of(*store->getLHS()), store->getRHS());
    if ((store->getOpcode() == clang::BO_AddAssign || store->getOpcode() == clang::BO_SubAssign) &&
        may_hide_address(store->getType()))
      given_[holder_of(*store->getLHS())].push_back({.value = store->getRHS(), .is_step = true});
  } else if (const auto* result = dyn_cast<clang::ReturnStmt>(&statement)) {
    give(function_around(site), result->getRetValue());
  } else if (const auto* call = dyn_cast<clang::CallExpr>(&statement)) {
    note_call(*call, call->getDirectCallee());
  } else if (const auto* made = dyn_cast<clang::CXXConstructExpr>(&statement)) {
    note_call(*made, made->getConstructor());
  } else if (const auto* list = dyn_cast<clang::InitListExpr>(&statement)) {
    for (const Expr* item : list->inits()) {
      if (const clang::FieldDecl* field = field_set_by(*list, *item)) give(field, item);
    }
  } else if (const auto* address = dyn_cast<clang::UnaryOperator>(&statement)) {
    if (address->getOpcode() == clang::UO_AddrOf &&
        may_hide_address(address->getSubExpr()->getType()))
      join(holder_of(*address->getSubExpr()), nullptr);
  } else if (const auto* cast = dyn_cast<clang::CastExpr>(&statement)) {
    if (cast->getCastKind() == clang::CK_ArrayToPointerDecay &&
        may_hide_address(cast->getSubExpr()->getType()) &&
        !llvm::isa_and_nonnull<clang::ArraySubscriptExpr>(site.parent()))
      join(holder_of(*cast->getSubExpr()), nullptr);
  }
}

std::span<const Addresses::Given> Addresses::given_to(const clang::Decl* holder) const {
  const auto found = given_.find(holder);
  return found == given_.end() ? std::span<const Given>() : found->second;
}

/// Goes back from one pointer along every way that its value may have come.
class Addresses::Search {
 public:
  explicit Search(const Addresses& addresses) : addresses_(addresses) {}

  void follow(const Expr& value, View view) {
    const Expr& at = *value.IgnoreParens();
    const clang::QualType type = at.getType();
    const bool is_pointer = !type.isNull() && (type->isPointerType() || type->isArrayType());
    if ((!is_pointer && !may_hide_address(type)) || ++steps_ > most_search_steps)
      return finish(std::move(view));
    const bool was_bytes = is_bytes(view);
    if (was_bytes && is_pointer) {
      view.type = type->isArrayType() ? type : type->getPointeeType();
      view.source = &at;
    }
    if (const auto* cast = dyn_cast<clang::CastExpr>(&at)) return follow(*cast->getSubExpr(), view);
    if (const auto* full = dyn_cast<clang::FullExpr>(&at)) return follow(*full->getSubExpr(), view);
    if (const auto* temporary = dyn_cast<clang::MaterializeTemporaryExpr>(&at))
      return follow(*temporary->getSubExpr(), view);
    if (const auto* both = dyn_cast<clang::BinaryOperator>(&at)) return follow_binary(*both, view);
    if (const auto* choice = dyn_cast<clang::ConditionalOperator>(&at)) {
      follow(*choice->getTrueExpr(), view);
      return follow(*choice->getFalseExpr(), view);
    }
    const auto* one = dyn_cast<clang::UnaryOperator>(&at);
    if (one != nullptr && one->isIncrementDecrementOp()) return follow(*one->getSubExpr(), view);
    if (one != nullptr && one->getOpcode() == clang::UO_AddrOf) {
      const Expr* target = one->getSubExpr()->IgnoreParens();
      // A lane of a dbl2 is declared as a double.
      if (was_bytes && stays_double(*target) && !stays_double(view.type)) return;
      const auto* element = dyn_cast<clang::ArraySubscriptExpr>(target);
      if (element == nullptr) return finish(std::move(view));
      if (is_bytes(view)) view.offsets.push_back(element->getIdx());
      return follow(*element->getBase(), view);
    }
    follow_source(at, std::move(view));
  }

  std::vector<View> views;

 private:
  static bool is_bytes(const View& view) { return content_of(view.type) == Content::bytes; }

  void finish(View view) {
    if (!is_bytes(view)) views.push_back(std::move(view));
  }

  void follow_binary(const clang::BinaryOperator& both, View view) {
    if (both.isCommaOp()) return follow(*both.getRHS(), view);
    if (both.isAssignmentOp()) return follow(*both.getLHS(), view);
    const std::size_t before = views.size();
    if (both.getOpcode() == clang::BO_Sub && !both.getType()->isPointerType()) {
      // The distance between two addresses is none itself.
      follow(*both.getRHS(), {.callers = view.callers});
      if (views.size() > before) return views.resize(before);
    }
    if (!both.isAdditiveOp() && !both.isBitwiseOp()) return finish(std::move(view));
    for (const auto& [base, other] :
         {std::pair(both.getLHS(), both.getRHS()), std::pair(both.getRHS(), both.getLHS())}) {
      if (other->getType()->isPointerType() || (other == both.getLHS() && views.size() > before))
        continue;
      // What a mask leaves of an address is its alignment.
      Expr::EvalResult mask;
      if (both.getOpcode() == clang::BO_And && !other->isValueDependent() &&
          other->EvaluateAsInt(mask, addresses_.context_) && mask.Val.getInt().getActiveBits() < 32)
        continue;
      View moved = view;
      if (both.isAdditiveOp() && is_bytes(view)) moved.offsets.push_back(other);
      follow(*base, std::move(moved));
    }
  }

  /// A variable, a field, memory or a call.
  void follow_source(const Expr& at, View view) {
    const auto* use = dyn_cast<clang::DeclRefExpr>(&at);
    const auto* variable = use == nullptr ? nullptr : dyn_cast<clang::VarDecl>(use->getDecl());
    view.is_untyped = variable != nullptr && variable->hasAttr<clang::CUDASharedAttr>() &&
                      variable->hasExternalStorage();
    if (!is_bytes(view)) {
      // All that is left to find is whether the memory has a type of its own.
      if (variable != nullptr && variable->isLocalVarDecl() && variable->hasInit() &&
          may_lead_on(*variable))
        return follow(*variable->getInit(), view);
      return finish(std::move(view));
    }
    if (const auto* call = dyn_cast<clang::CallExpr>(&at)) {
      if (const clang::FunctionDecl* body = users_definition(call->getDirectCallee())) {
        view.callers[body] = call;
        follow_holder(body->getCanonicalDecl(), view);
      } else if (call->getNumArgs() > 0) {
        follow(*call->getArg(0), view);  // Such as std::move or __builtin_assume_aligned.
      }
    } else if (at.isGLValue() && !at.getType()->isArrayType()) {
      follow_holder(holder_of(at), view);
    }
  }

  static bool may_lead_on(const clang::VarDecl& variable) {
    return variable.getType()->isPointerType() || variable.getType()->isIntegerType();
  }

  void follow_holder(const clang::Decl* holder, View view) {
    if (!open_.insert(holder).second) return;
    const std::span<const Given> all = addresses_.given_to(holder);
    for (const Given& given : all) {
      const Expr* step = given.is_step ? given.value : step_in(given.value, holder);
      if (step != nullptr) view.offsets.push_back(step);
    }
    for (const Given& given : all) {
      if (given.is_step || !are_consistent(given.caller, view.callers)) continue;
      View own = view;
      own.callers.insert(given.caller.begin(), given.caller.end());
      if (++steps_ > most_search_steps) break;
      given.value != nullptr ? follow(*given.value, own) : follow_holder(given.alias, own);
    }
    open_.erase(holder);
  }

  /// The n of `p = p + n`.
  static const Expr* step_in(const Expr* value, const clang::Decl* holder) {
    const auto* sum = llvm::dyn_cast_or_null<clang::BinaryOperator>(
        value == nullptr ? nullptr : value->IgnoreParenCasts());
    return sum != nullptr && sum->isAdditiveOp() && holder != nullptr &&
                   holder_of(*sum->getLHS()->IgnoreParenCasts()) == holder
               ? sum->getRHS()
               : nullptr;
  }

  const Addresses& addresses_;
  std::set<const clang::Decl*> open_;  ///< Those that it is on the way back from.
  int steps_ = 0;
};

std::vector<View> Addresses::views_of(const Expr& pointer) const {
  Search search(*this);
  search.follow(pointer, {});
  return std::move(search.views);
}

}  // namespace ktune::detail::frontend
