// The part of FunctionReader that knows C++'s expressions, but for calls.
#include <fmt/core.h>

#include "frontend/host/library.hpp"
#include "frontend/host/loops/reader.hpp"

namespace ktune::detail::frontend::host {
namespace {

using llvm::dyn_cast;
using llvm::isa;

const std::string one_hole(1, Expression::hole);

std::string cast_to(const std::string& type) { return "((" + type + ")" + one_hole + ")"; }

}  // namespace

Expression FunctionReader::read(const clang::Expr* expression, Statements& out) {
  constexpr long most_nodes = 500'000;
  if (++reading_.nodes > most_nodes) throw Refusal("it is too long");
  const Nesting nesting(reading_.depth);
  Expression result = read_constant(*expression);
  if (result.empty()) {
    if (const clang::Expr* inner = wrapped_by(*expression)) return read(inner, out);
    result = read_node(*expression, out);
  }
  const clang::QualType type = expression->getType();
  // Types are written without their typedefs, which can lower an alignment.
  const clang::ASTContext& context = function_->getASTContext();
  if (type->isVectorType() &&
      context.getTypeAlign(type) < context.getTypeAlign(type.getCanonicalType()))
    throw Refusal("it has a vector with a lower alignment in " + spelling_of(expression));
  result.sort = sort_of(type);
  result.is_place = expression->isGLValue() && result.op != Op::constant;
  if (result.sort == Sort::whole) result.bits = static_cast<unsigned>(context.getTypeSize(type));
  // Only these may have to be kept in a variable by settle_part.
  const bool may_be_kept = result.is_place ? result.op > Op::element : type->isScalarType();
  if (may_be_kept && result.op != Op::constant && !expression->refersToBitField())
    result.type =
        names_.type(result.is_place ? type : type.getCanonicalType().getUnqualifiedType());
  return result;
}

Expression FunctionReader::read_node(const clang::Expr& expression, Statements& out) {
  using namespace clang;
  if (isa<CallExpr, CXXConstructExpr>(expression) && analysis_.hands_over_volatile(expression))
    throw Refusal("it has volatile memory of a library's type in " + spelling_of(&expression));
  if (const auto* name = dyn_cast<DeclRefExpr>(&expression))
    return read_name(*name, *name->getDecl());
  if (const auto* cast = dyn_cast<CastExpr>(&expression)) return read_cast(*cast, out);
  if (const auto* unary = dyn_cast<UnaryOperator>(&expression)) return read_unary(*unary, out);
  if (const auto* binary = dyn_cast<BinaryOperator>(&expression)) return read_binary(*binary, out);
  if (const auto* member = dyn_cast<MemberExpr>(&expression)) return read_member(*member, out);
  if (const auto* call = dyn_cast<CallExpr>(&expression)) return read_call(*call, out);
  if (const auto* list = dyn_cast<InitListExpr>(&expression)) return read_list(*list, out);
  if (const auto* choice = dyn_cast<ConditionalOperator>(&expression))
    return read_conditional(*choice, out);
  if (const auto* subscript = dyn_cast<ArraySubscriptExpr>(&expression))
    return read_subscript(*subscript, out);
  if (const auto* construction = dyn_cast<CXXConstructExpr>(&expression))
    return read_construction(*construction, out);
  if (const auto* temporary = dyn_cast<MaterializeTemporaryExpr>(&expression))
    return read_temporary(*temporary, out);
  if (isa<CXXThisExpr>(expression))
    return compose(Op::other, "__builtin_addressof($)",
                   {used_as(binding_of(nullptr).place, {.keeps = true})});
  if (isa<ImplicitValueInitExpr, CXXScalarValueInitExpr, CXXNullPtrLiteralExpr, GNUNullExpr>(
          expression)) {
    const QualType type = expression.getType();
    return {Op::constant, type->isArrayType() ? "{}" : "(" + names_.plain_type(type) + "())"};
  }
  const auto* predefined = dyn_cast<PredefinedExpr>(&expression);
  if (const auto* text = dyn_cast<StringLiteral>(
          predefined != nullptr ? predefined->getFunctionName() : &expression)) {
    Expression literal{Op::constant};
    llvm::raw_string_ostream stream(literal.form);
    text->outputString(stream);
    return literal;
  }
  if (const auto* list = dyn_cast<CXXStdInitializerListExpr>(&expression)) {
    Expression elements =
        read(cast<MaterializeTemporaryExpr>(list->getSubExpr())->getSubExpr(), out);
    Expression made = compose(Op::temporary, "(" + names_.plain_type(list->getType()) + " $)",
                              {std::move(elements)});
    made.use.keeps = true;
    return made;
  }
  if (isa<LambdaExpr>(expression)) names_.type(expression.getType());  // It refuses.
  if (isa<CXXBindTemporaryExpr>(expression)) throw Refusal("a temporary has a destructor");
  throw Refusal("it has " + spelling_of(&expression));
}

/// Empty unless it is a number that Clang can work out.
Expression FunctionReader::read_constant(const clang::Expr& expression) {
  const clang::ASTContext& context = function_->getASTContext();
  const clang::QualType type = expression.getType();
  clang::Expr::EvalResult result;
  if (!expression.isPRValue() ||
      !(type->isIntegralOrEnumerationType() || type->isRealFloatingType()) ||
      !expression.EvaluateAsRValue(result, context) || result.HasSideEffects ||
      result.HasUndefinedBehavior)
    return {};
  if (result.Val.isInt())
    return {Op::constant, integer_text(result.Val.getInt(), names_.plain_type(type))};
  if (!result.Val.isFloat() || !result.Val.getFloat().isFinite() || type->isFloat128Type())
    return {};
  std::array<char, 64> digits{};
  result.Val.getFloat().convertToHexString(digits.data(), 0, false,
                                           llvm::APFloat::rmNearestTiesToEven);
  return {Op::constant, fmt::format("(({}){}L)", names_.plain_type(type), digits.data())};
}

Expression FunctionReader::read_cast(const clang::CastExpr& cast, Statements& out) {
  using namespace clang;
  const Expr& source = *cast.getSubExpr();
  const QualType type = cast.getType();
  if (cast.getCastKind() == CK_ToVoid && is_closure(source.getType())) {
    read_closure(source, out);
    return {Op::constant, "void()"};
  }
  Expression value = read(&source, out);
  switch (cast.getCastKind()) {
    case CK_LValueToRValue: {
      Expression load = compose(Op::load, "$", {std::move(value)});
      return analysis_.is_common_volatile(source) ? in_lockstep(std::move(load), cast, out) : load;
    }
    case CK_FunctionToPointerDecay:
    case CK_BuiltinFnToFnPtr:
      return compose(Op::other, "(+$)", {std::move(value)});
    case CK_LValueToRValueBitCast:
      return compose(Op::other, "__builtin_bit_cast(" + names_.plain_type(type) + ", $)",
                     {std::move(value)});
    case CK_LValueBitCast: {
      Expression pointer =
          compose(Op::other,
                  "((" + names_.type(type) +
                      "*)(const volatile void*)__builtin_addressof(::__ktune::as_place($)))",
                  {std::move(value)}, Sort::pointer);
      pointer.type = names_.type(function_->getASTContext().getPointerType(type));
      Expression place = compose(
          Op::memory, cast.isXValue() ? "static_cast<" + names_.type(type) + "&&>(*$)" : "(*$)",
          {std::move(pointer)});
      return used_as(std::move(place), analysis_.use_of(cast));
    }
    case CK_BitCast:
      // A plain cast between the pointers of related classes would move the address.
      if (type->isPointerType())
        value = compose(Op::other, "((const volatile void*)$)", {std::move(value)});
      break;
    case CK_NullToPointer:
      if (value.op == Op::constant)
        return {Op::constant, "((" + names_.plain_type(type) + ")nullptr)"};
      break;
    case CK_Dynamic:
      throw Refusal("it has `dynamic_cast`");
    default:
      break;
  }
  if (cast.isGLValue()) {
    // No reference can be bound to a bit-field, and a call names the types of its parameters.
    if (cast.getCastKind() == CK_NoOp && isa<ImplicitCastExpr>(cast) && cast.isLValue())
      return value;
    const bool stays_inside = cast.getCastKind() != CK_BaseToDerived;
    Expression place{stays_inside ? Op::part : Op::call,
                     cast_to(names_.type(type) + (cast.isXValue() ? "&&" : "&")),
                     {std::move(value)}};
    place.use = stays_inside ? Use() : analysis_.use_of(cast);
    return place;
  }
  const bool converts = sort_of(source.getType()) == Sort::whole &&
                        (sort_of(type) == Sort::whole || sort_of(type) == Sort::real);
  return {
      converts ? Op::conversion : Op::other, cast_to(names_.plain_type(type)), {std::move(value)}};
}

Expression FunctionReader::read_unary(const clang::UnaryOperator& operation, Statements& out) {
  const clang::Expr& source = *operation.getSubExpr();
  if (operation.getOpcode() == clang::UO_Deref)
    return read_pointee(source, analysis_.use_of(operation), out);
  if (operation.getType()->isMemberPointerType()) throw Refusal("it has a pointer to a member");
  const std::string sign = clang::UnaryOperator::getOpcodeStr(operation.getOpcode()).str();
  Expression result =
      compose(Op::other, operation.isPostfix() ? "($" + sign + ")" : "(" + sign + " $)",
              {read(&source, out)});
  if (!operation.isIncrementDecrementOp()) return result;
  result.op = Op::assignment;
  result.sign = sign;
  return analysis_.is_common_volatile(source) ? in_lockstep(std::move(result), operation, out)
                                              : result;
}

Expression FunctionReader::read_binary(const clang::BinaryOperator& operation, Statements& out) {
  if (operation.isLogicalOp()) return read_logical(operation, out);
  if (operation.isPtrMemOp()) throw Refusal("it has a pointer to a member");
  const std::string sign = operation.getOpcodeStr().str();
  Expression result = compose(Op::binary, "($ " + sign + " $)");
  result.sign = sign;
  result.effects = operator_effects(operation, function_->getASTContext());
  if (operation.isCommaOp()) {
    Statements left, right;
    result.operands = {read(operation.getLHS(), left), read(operation.getRHS(), right)};
    std::ranges::move(left, std::back_inserter(out));
    if (right.empty()) return result;
    out.push_back({Kind::expression, std::move(result.operands[0])});
    std::ranges::move(right, std::back_inserter(out));
    return std::move(result.operands[1]);
  }
  if (!operation.isAssignmentOp()) {
    result.operands = read_all({operation.getLHS(), operation.getRHS()}, out);
    return result;
  }
  result.op = Op::assignment;
  result.operands =
      read_all({operation.getRHS(), operation.getLHS()}, out, analysis_.needs_order(operation));
  std::swap(result.operands[0], result.operands[1]);
  if (!analysis_.is_common_volatile(*operation.getLHS())) return result;
  result.operands[1] = settle(std::move(result.operands[1]), operation.getRHS()->getType(), out);
  return in_lockstep(std::move(result), operation, out);
}

Expression FunctionReader::read_member(const clang::MemberExpr& member, Statements& out) {
  const clang::Expr& base = *member.getBase();
  const clang::ValueDecl& name = *member.getMemberDecl();
  if (!isa<clang::FieldDecl>(name)) {
    if (base.HasSideEffects(name.getASTContext())) read_discarded(&base, out);
    return read_name(member, name);
  }
  Expression whole =
      member.isArrow() ? read_pointee(base, analysis_.use_of(base), out) : read(&base, out);
  if (whole.op == Op::index) {
    whole.axis = identifier_of(name).front();
    whole.form += "." + name.getNameAsString();
    return whole;
  }
  // The members of a union with no name are named as if they were its owner's.
  const std::string form =
      name.getIdentifier() == nullptr ? one_hole : one_hole + "." + names_.member(name);
  Expression part{Op::part, form, {std::move(whole)}};
  if (!name.getType()->isReferenceType()) return part;
  const clang::QualType pointer_type = name.getASTContext().getPointerType(member.getType());
  Expression pointer =
      compose(Op::other, "__builtin_addressof($)", {std::move(part)}, Sort::pointer);
  pointer.type = names_.type(pointer_type);
  return used_as(compose(Op::memory, "(*$)", {std::move(pointer)}), analysis_.use_of(member));
}

Expression FunctionReader::read_subscript(const clang::ArraySubscriptExpr& subscript,
                                          Statements& out) {
  const clang::Expr* array = array_of(subscript);
  Expression place =
      compose(array == nullptr ? Op::memory : Op::element, "$[$]",
              read_all({array == nullptr ? subscript.getBase() : array, subscript.getIdx()}, out));
  if (array == nullptr) return used_as(std::move(place), analysis_.use_of(subscript));
  if (place.operands[1].op != Op::constant) place.effects = effect::faults;
  return place;
}

Expression FunctionReader::read_pointee(const clang::Expr& pointer, Use use, Statements& out) {
  const clang::QualType type = pointer.getType()->getPointeeType();
  const clang::Expr* bare = pointer.IgnoreParenImpCasts();
  Expression place;
  if (isa<clang::CXXThisExpr>(bare)) {
    place = binding_of(nullptr).place;
    if (bare != pointer.IgnoreParens())
      place = {Op::part, cast_to(names_.type(type) + "&"), {std::move(place)}};
  } else if (const auto* name = dyn_cast<clang::DeclRefExpr>(bare)) {
    // The position of a range-based loop over an array.
    const auto found = bindings_.find(name->getDecl());
    if (found != bindings_.end() && found->second.place.empty() && found->second.closure == nullptr)
      place = found->second.place.operands[0];
  }
  if (place.empty()) place = compose(Op::memory, "(*$)", {read(&pointer, out)});
  place.is_place = true;
  place.sort = sort_of(type);
  return used_as(std::move(place), use);
}

Expression FunctionReader::read_temporary(const clang::MaterializeTemporaryExpr& temporary,
                                          Statements& out) {
  const clang::QualType type = temporary.getType();
  const Use use = analysis_.use_of(temporary);
  Expression value = read(temporary.getSubExpr(), out);
  if (use.keeps || type->isArrayType()) {
    // Its address may be needed after the statement has been cut in two.
    Variable& variable = add_variable({}, type);
    initialise(variable, std::move(value), out);
    if (temporary.isLValue()) return variable.place(use);
    return {Op::part, cast_to(names_.type(type) + "&&"), {variable.place(use)}};
  }
  const std::string plain = names_.plain_type(type);
  Expression made{Op::temporary,
                  fmt::format("static_cast<{}{}>(::__ktune::as_place({}({})))", names_.type(type),
                              temporary.isLValue() ? "&" : "&&", plain, one_hole),
                  {std::move(value)}};
  made.use = use;
  made.type = plain;
  return made;
}

Expression FunctionReader::read_list(const clang::InitListExpr& list, Statements& out) {
  const clang::QualType type = list.getType();
  if (list.isStringLiteralInit()) return read(list.getInit(0), out);
  const std::vector<const clang::Expr*> elements(list.inits().begin(), list.inits().end());
  for (const clang::Expr* element : elements) {
    if (isa<clang::CXXDefaultInitExpr>(element) &&
        !element->isEvaluatable(function_->getASTContext()) &&
        !isa<clang::InitListExpr>(element->IgnoreImplicit()))
      throw Refusal("it leaves a member to a default that is no constant");
  }
  Expression result{Op::other, "{"};
  if (list.hasArrayFiller())
    result.effects = analysis_.effects_of(analysis_.summary_of(*list.getArrayFiller()));
  if (result.has(effect::waits | effect::in_step)) throw Refusal("a constructor waits");
  const clang::FieldDecl* chosen = list.getInitializedFieldInUnion();
  if (chosen != nullptr && !elements.empty() && chosen != *chosen->getParent()->field_begin()) {
    if (chosen->getIdentifier() == nullptr) throw Refusal("it has " + spelling_of(&list));
    result.form += "." + chosen->getNameAsString() + " = ";
  }
  result.operands = read_all(elements, out);
  for (std::size_t index = 0; index < elements.size(); ++index)
    result.form += (index == 0 ? "" : ", ") + one_hole;
  result.form += "}";
  const clang::RecordDecl* record = type->getAsRecordDecl();
  if (!type->isArrayType() && (record == nullptr || !record->isAnonymousStructOrUnion()))
    result.form = "(" + names_.plain_type(type) + result.form + ")";
  return result;
}

}  // namespace ktune::detail::frontend::host
