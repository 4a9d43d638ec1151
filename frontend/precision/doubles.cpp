// Which doubles of a source stay double. Clang takes dbl for a typedef, so only sugar tells.

#include "frontend/precision/review.hpp"

namespace ktune::detail::frontend {
namespace {

using llvm::dyn_cast;

clang::QualType element_of(const clang::InitListExpr& list, const clang::Stmt& item) {
  const clang::QualType type = list.getType();
  const clang::RecordDecl* record = type.isNull() ? nullptr : type->getAsRecordDecl();
  if (record == nullptr || stays_double(type)) return type;
  const clang::FieldDecl* field = field_set_by(list, item);
  return field == nullptr ? clang::QualType() : field->getType();
}

clang::QualType parameter_of(const clang::FunctionDecl* callee,
                             std::span<const clang::Expr* const> arguments,
                             const clang::Stmt& argument) {
  const auto index =
      static_cast<unsigned>(std::ranges::find(arguments, &argument) - arguments.begin());
  if (callee == nullptr || index == arguments.size() || index >= callee->getNumParams()) return {};
  return callee->getParamDecl(index)->getType().getNonReferenceType();
}

clang::QualType result_of(const Site& site) {
  const auto* function = dyn_cast<clang::FunctionDecl>(&site.owner);
  for (const clang::Stmt* outer : site.path) {
    if (const auto* lambda = dyn_cast<clang::LambdaExpr>(outer))
      function = lambda->getCallOperator();
  }
  return function == nullptr ? clang::QualType() : function->getReturnType();
}

}  // namespace

const clang::FieldDecl* field_set_by(const clang::InitListExpr& list, const clang::Stmt& item) {
  const clang::QualType type = list.getType();
  const clang::RecordDecl* record = type.isNull() ? nullptr : type->getAsRecordDecl();
  if (record == nullptr) return nullptr;
  if (const clang::FieldDecl* chosen = list.getInitializedFieldInUnion()) return chosen;
  const auto* with_bases = dyn_cast<clang::CXXRecordDecl>(record);
  unsigned index = with_bases == nullptr ? 0 : with_bases->getNumBases();
  for (const clang::FieldDecl* field : record->fields()) {
    if (index < list.getNumInits() && list.getInit(index) == &item) return field;
    ++index;
  }
  return nullptr;
}

Site Site::widened() const {
  Site site = *this;
  for (; site.parent() != nullptr; site.path = site.path.first(site.path.size() - 1)) {
    const auto* cast = dyn_cast<clang::ImplicitCastExpr>(site.parent());
    const auto* list = dyn_cast<clang::InitListExpr>(site.parent());
    const bool changes_nothing =
        llvm::isa<clang::ParenExpr, clang::FullExpr, clang::MaterializeTemporaryExpr>(
            site.parent()) ||
        (cast != nullptr && cast->getCastKind() == clang::CK_NoOp) ||
        (list != nullptr && list->getType()->isScalarType());
    if (!changes_nothing) break;
  }
  return site;
}

std::string_view library_callee(const clang::Stmt& call) {
  const clang::Expr* named = nullptr;
  if (const auto* resolved = dyn_cast<clang::CallExpr>(&call)) {
    const clang::FunctionDecl* callee = resolved->getDirectCallee();
    if (callee != nullptr)
      return is_users(*callee) && callee->isDefined() ? "" : identifier_of(*callee);
    named = resolved->getCallee();
  } else if (const auto* broken = dyn_cast<clang::RecoveryExpr>(&call);
             broken != nullptr && !broken->subExpressions().empty()) {
    named = broken->subExpressions().front();
  }
  const auto* lookup = llvm::dyn_cast_or_null<clang::UnresolvedLookupExpr>(named);
  if (lookup == nullptr || !lookup->getName().isIdentifier() ||
      std::ranges::any_of(lookup->decls(), [](auto* each) { return is_users(*each); }))
    return {};
  return lookup->getName().getAsIdentifierInfo()->getName();
}

std::span<const clang::Expr* const> arguments_of(const clang::Stmt& call) {
  if (const auto* resolved = dyn_cast<clang::CallExpr>(&call)) {
    // A member operator's first argument is no parameter.
    const bool has_object = llvm::isa<clang::CXXOperatorCallExpr>(call) &&
                            llvm::isa_and_nonnull<clang::CXXMethodDecl>(resolved->getCalleeDecl());
    return std::span(resolved->getArgs(), resolved->getNumArgs()).subspan(has_object ? 1 : 0);
  }
  if (const auto* made = dyn_cast<clang::CXXConstructExpr>(&call))
    return {made->getArgs(), made->getNumArgs()};
  const auto* broken = dyn_cast<clang::RecoveryExpr>(&call);
  if (broken == nullptr || broken->subExpressions().empty()) return {};
  return {broken->subExpressions().data() + 1, broken->subExpressions().size() - 1};
}

bool stays_double(clang::QualType type) {
  while (!type.isNull()) {
    if (const auto* alias = type->getAs<clang::TypedefType>()) {
      const clang::TypedefNameDecl& name = *alias->getDecl();
      // A library's own names, such as cuDoubleComplex, are as little converted as dbl is.
      if (!is_users(name) && name.getDeclContext()->getRedeclContext()->isFileContext() &&
          !identifier_of(name).starts_with("double")) {
        const clang::TagDecl* vector = type->getAsTagDecl();
        const auto* lanes = type->getAs<clang::VectorType>();
        return (lanes != nullptr ? lanes->getElementType() : type)
                   ->isSpecificBuiltinType(clang::BuiltinType::Double) ||
               (vector != nullptr && identifier_of(*vector).starts_with("double"));
      }
      type = alias->desugar();
    } else if (const clang::ArrayType* array = type->getAsArrayTypeUnsafe()) {
      type = array->getElementType();
    } else {
      break;
    }
  }
  return false;
}

bool stays_double(const clang::Expr& value) {
  const clang::Expr* inner = value.IgnoreParenImpCasts()->IgnoreImplicit();
  const auto stays = [](const clang::Expr* operand) { return stays_double(*operand); };
  // A long chain of operators leans to the left.
  for (;;) {
    if (stays_double(inner->getType())) return true;
    const auto* both = dyn_cast<clang::BinaryOperator>(inner);
    if (both == nullptr || !(both->isAdditiveOp() || both->isMultiplicativeOp())) break;
    if (stays(both->getRHS())) return true;
    inner = both->getLHS()->IgnoreParenImpCasts();
  }
  if (inner->getType()->isSpecificBuiltinType(clang::BuiltinType::LongDouble)) return true;
  if (const auto* one = dyn_cast<clang::UnaryOperator>(inner))
    return one->isArithmeticOp() && stays(one->getSubExpr());
  if (const auto* member = dyn_cast<clang::MemberExpr>(inner)) {
    const clang::QualType base = member->getBase()->IgnoreParenImpCasts()->getType();
    return stays_double(member->isArrow() ? base->getPointeeType() : base);
  }
  if (const auto* lanes = dyn_cast<clang::ExtVectorElementExpr>(inner))
    return stays(lanes->getBase());
  return !inner->getType()->isIntegerType() && !library_callee(*inner).empty() &&
         std::ranges::any_of(arguments_of(*inner), stays);
}

clang::QualType destination_of(const Site& narrow) {
  const Site site = narrow.widened();
  const clang::Stmt& value = site.statement();
  const clang::Stmt* parent = site.parent();
  if (parent == nullptr) {
    const auto* variable = dyn_cast<clang::ValueDecl>(&site.owner);
    return variable == nullptr ? clang::QualType() : variable->getType();
  }
  if (const auto* declared = dyn_cast<clang::DeclStmt>(parent)) {
    for (const clang::Decl* each : declared->decls()) {
      const auto* variable = dyn_cast<clang::VarDecl>(each);
      if (variable != nullptr && variable->getInit() == &value) return variable->getType();
    }
  }
  if (const auto* cast = dyn_cast<clang::ExplicitCastExpr>(parent)) return cast->getTypeAsWritten();
  if (const auto* cast = dyn_cast<clang::CastExpr>(parent)) return cast->getType();
  if (const auto* list = dyn_cast<clang::InitListExpr>(parent)) return element_of(*list, value);
  if (const auto* call = dyn_cast<clang::CallExpr>(parent))
    return parameter_of(call->getDirectCallee(), arguments_of(*call), value);
  if (const auto* made = dyn_cast<clang::CXXConstructExpr>(parent))
    return parameter_of(made->getConstructor(), arguments_of(*made), value);
  if (const auto* store = dyn_cast<clang::BinaryOperator>(parent);
      store != nullptr && store->getOpcode() == clang::BO_Assign)
    return store->getLHS()->getType();
  return llvm::isa<clang::ReturnStmt>(parent) ? result_of(site) : clang::QualType();
}

}  // namespace ktune::detail::frontend
