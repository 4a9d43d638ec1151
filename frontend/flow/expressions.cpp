// The part of Interpreter that evaluates expressions.

#include <llvm/Support/SaveAndRestore.h>

#include "base/text.hpp"
#include "frontend/flow/interpreter.hpp"

namespace ktune::detail::frontend {
namespace {

using llvm::dyn_cast;

constexpr std::size_t most_steps = 60'000;
constexpr int deepest_nesting = 200;
/// In the order of Atom::Kind.
constexpr std::string_view built_in_variables[] = {"threadIdx", "blockIdx", "blockDim", "gridDim"};
constexpr std::string_view lane_names[] = {"x", "y", "z"};

bool is_whole(clang::QualType type) { return type->isIntegralOrEnumerationType(); }

}  // namespace

bool Interpreter::spend(std::size_t steps) {
  steps_ += steps;
  const bool may_go_on = steps_ <= most_steps && nesting_ <= deepest_nesting;
  flow_.is_partial = flow_.is_partial || !may_go_on;
  return may_go_on;
}

Symbolic Interpreter::value_of(const Expr* expression) {
  if (expression != nullptr && !expression->getType().isNull() &&
      expression->getType()->isRecordType()) {
    const Expr* inner = expression->IgnoreParenNoopCasts(context_);
    if (const auto* choice = dyn_cast<clang::ConditionalOperator>(inner))
      return pick(*choice, true);
  }
  Symbolic value = evaluate(expression);
  if (expression == nullptr || !expression->isGLValue()) return value;
  const clang::QualType type = expression->getType();
  return type->isArrayType() ? decay(std::move(value), type) : load(value, type);
}

std::optional<Symbolic> Interpreter::folded(const Expr& expression) const {
  Expr::EvalResult result;
  if (expression.isValueDependent() || expression.containsErrors() ||
      !is_whole(expression.getType()) || !expression.EvaluateAsInt(result, context_))
    return std::nullopt;
  return Symbolic{constant(result.Val.getInt().extOrTrunc(64).getSExtValue())};
}

Symbolic Interpreter::index(Atom::Kind kind, unsigned axis) {
  if (kind == Atom::Kind::thread) flow_.reads_thread |= 1U << axis;
  if (kind == Atom::Kind::block) flow_.reads_block |= 1U << axis;
  flow_.reads_block_size = flow_.reads_block_size || kind == Atom::Kind::block_size;
  return {Symbols::built_in(kind, axis)};
}

/// The value of threadIdx or its like along an axis, or along all if `axis` is empty.
std::optional<Symbolic> Interpreter::built_in(const Expr& whole, std::string_view axis) {
  const Expr* inner = whole.IgnoreParenImpCasts();
  if (const auto* opaque = dyn_cast<clang::OpaqueValueExpr>(inner);
      opaque != nullptr && opaque->getSourceExpr() != nullptr)
    return built_in(*opaque->getSourceExpr(), axis);
  const auto* reference = dyn_cast<clang::DeclRefExpr>(inner);
  if (reference == nullptr) return std::nullopt;
  const auto* found = std::ranges::find(built_in_variables, identifier_of(*reference->getDecl()));
  if (found == std::end(built_in_variables) || is_users(*reference->getDecl())) return std::nullopt;
  const auto kind = static_cast<Atom::Kind>(found - built_in_variables);
  Symbolic all;
  for (unsigned each = 0; each < 3; ++each) {
    if (axis == lane_names[each]) return index(kind, each);
    if (axis.empty()) all.fields.emplace_back(lane_names[each], index(kind, each));
  }
  return axis.empty() ? std::optional(all) : std::nullopt;
}

Symbolic Interpreter::name(const clang::DeclRefExpr& reference) {
  const clang::ValueDecl* declared = reference.getDecl();
  if (const auto* part = dyn_cast<clang::BindingDecl>(declared))
    return evaluate(part->getBinding());
  const auto* named = dyn_cast<clang::VarDecl>(declared);
  if (named == nullptr) return folded(reference).value_or(Symbolic{symbols_.unknown({})});
  if (!state_.slots.contains(named)) {
    if (auto whole = built_in(reference, {})) return keep(&reference, std::move(*whole));
    if (auto known = folded(reference)) return keep(&reference, std::move(*known));
    if (identifier_of(*named) == "warpSize" && !is_users(*named))
      return keep(&reference, {constant(32)});
  }
  return variable(*named);
}

Symbolic Interpreter::select(const clang::MemberExpr& selection) {
  const clang::ValueDecl* declared = selection.getMemberDecl();
  if (auto known = built_in(*selection.getBase(), identifier_of(*declared)))
    return selection.isGLValue() ? keep(&selection, std::move(*known)) : *known;
  const Symbolic base = evaluate(selection.getBase());
  if (const auto* field = dyn_cast<clang::FieldDecl>(declared)) {
    return selection.isArrow() || selection.getBase()->isGLValue()
               ? member(base, *field)
               : field_of(base, identifier_of(*field));
  }
  if (auto known = folded(selection))
    return selection.isGLValue() ? keep(&selection, std::move(*known)) : *known;
  const auto* shared = dyn_cast<clang::VarDecl>(declared);
  return shared != nullptr ? variable(*shared) : base;
}

/// Each side is read under its own condition, if the result is wanted only to be read.
Symbolic Interpreter::pick(const clang::ConditionalOperator& choice, bool is_read) {
  const auto side = [&](const Expr* each) { return is_read ? value_of(each) : evaluate(each); };
  return branch(
      condition_of(choice.getCond()), [&] { return side(choice.getTrueExpr()); },
      [&] { return side(choice.getFalseExpr()); });
}

Symbolic Interpreter::convert(const clang::CastExpr& cast) {
  const Expr* from = cast.getSubExpr();
  const auto* choice = dyn_cast<clang::ConditionalOperator>(from->IgnoreParens());
  if (choice != nullptr && cast.getCastKind() == clang::CK_LValueToRValue)
    return pick(*choice, true);
  Symbolic value = evaluate(from);
  switch (cast.getCastKind()) {
    case clang::CK_LValueToRValue:
    case clang::CK_LValueToRValueBitCast:
      return load(value, from->getType());
    case clang::CK_ArrayToPointerDecay:
      return decay(std::move(value), from->getType());
    case clang::CK_NullToPointer:
      return {};
    case clang::CK_IntegralToBoolean:
      return truth(value);
    case clang::CK_PointerToBoolean:
    case clang::CK_FloatingToBoolean:
      note_test(value, from->getType());
      return compare(clang::BO_NE, value, {}, false);
    case clang::CK_BitCast:
    case clang::CK_LValueBitCast: {
      const clang::QualType to =
          cast.isGLValue() ? cast.getType() : cast.getType()->getPointeeType();
      // Bytes, or a wider type, may reach the fields beside this one.
      const clang::QualType own =
          cast.isGLValue() ? from->getType() : from->getType()->getPointeeType();
      if (!value.is_element && (bytes_of(to) == 1 || bytes_of(to) > bytes_of(own)))
        value.path.clear();
      value.is_element = value.slot != nullptr;
      if (!value.subscripts.empty() && value.subscripts.back().element_bytes != bytes_of(to))
        value.subscripts.clear();
      return value;
    }
    default:
      return value;
  }
}

Symbolic Interpreter::unary(const clang::UnaryOperator& operation) {
  const Expr* operand = operation.getSubExpr();
  const clang::QualType type = operand->getType();
  Symbolic value = evaluate(operand);
  if (operation.isIncrementDecrementOp()) {
    const Symbolic before = load(value, type);
    const Symbolic after = arithmetic(operation.isIncrementOp() ? clang::BO_Add : clang::BO_Sub,
                                      before, type, {constant(1)}, context_.IntTy);
    store(value, type, after, true);
    return operation.isGLValue() ? value : operation.isPrefix() ? after : before;
  }
  switch (operation.getOpcode()) {
    case clang::UO_AddrOf:
      return type->isArrayType() ? value : flattened(std::move(value));
    case clang::UO_Minus:
      return {symbols_.difference({}, value.number)};
    case clang::UO_Not:
      return {symbols_.difference(constant(-1), value.number)};
    case clang::UO_LNot:
      note_test(value, type);
      value = is_whole(type) ? truth(value) : compare(clang::BO_NE, value, {}, false);
      return {.number = symbols_.difference(constant(1), value.number),
              .if_true = value.if_false,
              .if_false = value.if_true};
    default:
      return value;
  }
}

Symbolic Interpreter::arithmetic(Operator kind, const Symbolic& a, clang::QualType left,
                                 const Symbolic& b, clang::QualType right) {
  using namespace clang;
  const bool are_whole = is_whole(left) && is_whole(right);
  if (BinaryOperator::isEqualityOp(kind)) {
    if (b.number.empty()) note_test(a, left);
    if (a.number.empty()) note_test(b, right);
  }
  if (BinaryOperator::isComparisonOp(kind))
    return compare(kind, a, b, are_whole || left->isPointerType());
  if (left->isPointerType() && right->isPointerType())
    return {symbols_.mixed({a.number, b.number})};
  if (right->isPointerType()) return advance(b, a.number, right->getPointeeType());
  if (left->isPointerType())
    return advance(a, kind == BO_Sub ? symbols_.difference({}, b.number) : b.number,
                   left->getPointeeType());
  if (kind == BO_Div || kind == BO_Rem) use(Parameter::needs_positive, b);
  if (kind == BO_Shl || kind == BO_Shr) use(Parameter::shifts, b);
  if (!are_whole || !a.objects.empty() || !b.objects.empty()) {
    Symbolic result = blend({a, b});
    Atom& atom = symbols_[result.number.begin()->first[0]];
    if (kind == BO_Mul && a.number == b.number) atom.taint = taint::without_signs(atom.taint);
    return result;
  }
  const std::int64_t bits = as_constant(b.number).value_or(-1);
  const Polynomial power =
      bits >= 0 && bits < 40 ? constant(std::int64_t{1} << bits) : Polynomial();
  const bool are_conditions = !a.if_true.empty() && !b.if_true.empty();
  if (kind == BO_And && are_conditions) return choose(b, a.if_true, {}, a.if_false);
  if (kind == BO_Or && are_conditions) return choose({constant(1)}, a.if_true, b, a.if_false);
  if (kind == BO_Add || kind == BO_Sub)
    return {symbols_.sum(a.number, b.number, kind == BO_Add ? 1 : -1)};
  if (kind == BO_Mul) return {symbols_.product(a.number, b.number)};
  if (kind == BO_Div) return {symbols_.apply(Atom::Kind::quotient, a.number, b.number)};
  if (kind == BO_Rem) return {symbols_.apply(Atom::Kind::remainder, a.number, b.number)};
  if (kind == BO_And) return {symbols_.masked(a.number, b.number)};
  if (kind == BO_Shl && !power.empty()) return {symbols_.product(a.number, power)};
  if (kind == BO_Shr && !power.empty())
    return {symbols_.apply(Atom::Kind::quotient, a.number, power)};
  return blend({a, b});
}

Symbolic Interpreter::binary(const clang::BinaryOperator& operation) {
  const Expr* left = operation.getLHS();
  const Expr* right = operation.getRHS();
  const Operator kind = operation.getOpcode();
  if (operation.isLogicalOp() && !operation.getType()->isVectorType()) {
    const std::function<Symbolic()> rest = [&] { return condition_of(right); };
    const std::function<Symbolic()> decided = [&] {
      return Symbolic{constant(kind == clang::BO_LOr ? 1 : 0)};
    };
    const Symbolic first = condition_of(left);
    Symbolic result =
        kind == clang::BO_LAnd ? branch(first, rest, decided) : branch(first, decided, rest);
    if (!as_constant(result.number))
      result.number = symbols_.unknown(taint_of(first) | taint_of(result));
    // So that it is not taken for a number that is yet to be compared with 0.
    const int whole = add_guard({.taint = taint_of(result)});
    if (result.if_true.empty()) result.if_true = {whole};
    if (result.if_false.empty()) result.if_false = {whole};
    return result;
  }
  if (!operation.isAssignmentOp()) {
    const Symbolic a = evaluate(left);
    const Symbolic b = evaluate(right);
    return operation.isCommaOp() ? b : arithmetic(kind, a, left->getType(), b, right->getType());
  }
  Symbolic value = value_of(right);
  const Symbolic address = evaluate(left);
  if (operation.isCompoundAssignmentOp()) {
    value = arithmetic(clang::BinaryOperator::getOpForCompoundAssignment(kind),
                       load(address, left->getType()), left->getType(), value, right->getType());
  }
  store(address, left->getType(), value, operation.isCompoundAssignmentOp());
  return operation.isGLValue() ? address : value;
}

Symbolic Interpreter::list(const clang::InitListExpr& items) {
  std::vector<Symbolic> values;
  values.reserve(items.getNumInits());
  for (const Expr* item : items.inits()) values.push_back(evaluate(item));
  if (values.size() == 1 && (items.getType()->isScalarType() || items.isTransparent()))
    return values[0];
  const clang::RecordDecl* record = items.getType()->getAsRecordDecl();
  if (record == nullptr || record->isUnion() ||
      std::cmp_not_equal(std::ranges::distance(record->fields()), values.size()))
    return blend(values);
  Symbolic whole;
  for (const clang::FieldDecl* field : record->fields())
    whole.fields.emplace_back(identifier_of(*field), std::move(values[field->getFieldIndex()]));
  return whole;
}

Symbolic Interpreter::unusual(const Expr& expression) {
  if (const auto* lane = dyn_cast<clang::ExtVectorElementExpr>(&expression)) {
    Symbolic base = evaluate(lane->getBase());
    if (!lane->isArrow() && !lane->getBase()->isGLValue()) return blend({base});
    base.is_element = base.slot != nullptr;
    return lane->isGLValue() ? base : load(base, lane->getType());
  }
  if (const auto* property = dyn_cast<clang::MSPropertyRefExpr>(&expression)) {
    if (auto known =
            built_in(*property->getBaseExpr(), identifier_of(*property->getPropertyDecl())))
      return *known;
  }
  if (const auto* lambda = dyn_cast<clang::LambdaExpr>(&expression)) {
    // Its body names the variables that it captures, so only those that it declares need values.
    for (const clang::LambdaCapture& capture : lambda->captures()) {
      if (lambda->isInitCapture(&capture))
        declare(*llvm::cast<clang::VarDecl>(capture.getCapturedVar()));
    }
    return {};
  }
  if (const auto* block = dyn_cast<clang::StmtExpr>(&expression)) {
    Symbolic last;
    for (const Stmt* statement : block->getSubStmt()->body()) {
      const auto* inner = dyn_cast<Expr>(statement);
      inner != nullptr ? void(last = value_of(inner)) : execute(statement);
    }
    return last;
  }
  if (const auto* literal = dyn_cast<clang::CompoundLiteralExpr>(&expression)) {
    const Symbolic value = evaluate(literal->getInitializer());
    return literal->isGLValue() ? keep(literal, value) : value;
  }
  if (auto known = folded(expression); known && !expression.isGLValue()) return *known;
  if (llvm::isa<clang::UnaryExprOrTypeTraitExpr>(expression)) return {symbols_.unknown({})};
  std::vector<Symbolic> parts;
  for (const Stmt* child : expression.children()) {
    if (const auto* inner = llvm::dyn_cast_or_null<Expr>(child)) parts.push_back(value_of(inner));
  }
  flow_.is_partial = flow_.is_partial || llvm::isa<clang::RecoveryExpr>(expression);
  const Symbolic result = blend(parts);
  escape(result);
  return expression.isGLValue() ? keep(&expression, result) : result;
}

Symbolic Interpreter::evaluate(const Expr* expression) {
  using namespace clang;
  if (expression == nullptr || !spend() || expression->getType().isNull())
    return {symbols_.unknown({})};
  const llvm::SaveAndRestore<int> deeper(nesting_, nesting_ + 1);
  expression = expression->IgnoreParens();
  if (const auto* cast = dyn_cast<CastExpr>(expression)) return convert(*cast);
  if (const auto* reference = dyn_cast<DeclRefExpr>(expression)) return name(*reference);
  if (const auto* operation = dyn_cast<BinaryOperator>(expression)) return binary(*operation);
  if (const auto* operation = dyn_cast<UnaryOperator>(expression)) return unary(*operation);
  if (const auto* selection = dyn_cast<MemberExpr>(expression)) return select(*selection);
  if (const auto* site = dyn_cast<CallExpr>(expression)) return call(*site);
  if (const auto* site = dyn_cast<CXXConstructExpr>(expression)) return construct(*site);
  if (const auto* items = dyn_cast<InitListExpr>(expression)) return list(*items);
  if (const auto* subscript = dyn_cast<ArraySubscriptExpr>(expression)) return element(*subscript);
  if (const auto* choice = dyn_cast<ConditionalOperator>(expression)) return pick(*choice, false);
  if (const auto* temporary = dyn_cast<MaterializeTemporaryExpr>(expression))
    return keep(temporary, evaluate(temporary->getSubExpr()));
  if (const auto* full = dyn_cast<FullExpr>(expression)) return evaluate(full->getSubExpr());
  if (const auto* bound = dyn_cast<CXXBindTemporaryExpr>(expression))
    return evaluate(bound->getSubExpr());
  if (const auto* given = dyn_cast<CXXDefaultArgExpr>(expression))
    return evaluate(given->getExpr());
  if (const auto* given = dyn_cast<CXXDefaultInitExpr>(expression))
    return evaluate(given->getExpr());
  if (const auto* property = dyn_cast<PseudoObjectExpr>(expression))
    return evaluate(property->getSyntacticForm());
  if (const auto* opaque = dyn_cast<OpaqueValueExpr>(expression))
    return evaluate(opaque->getSourceExpr());
  if (isa<CXXThisExpr>(expression)) return frames_.back().self;
  return unusual(*expression);
}

}  // namespace ktune::detail::frontend
