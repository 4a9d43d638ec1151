// The part of FunctionReader that declares variables and finds what names stand for.
#include <fmt/core.h>

#include "frontend/host/library.hpp"
#include "frontend/host/loops/print.hpp"
#include "frontend/host/loops/reader.hpp"

namespace ktune::detail::frontend::host {
namespace {

using llvm::dyn_cast;
using llvm::isa;

/// Marks all the variables that a place may be part of.
void lend(Expression& place) {
  place.use.keeps = true;
  for (Expression& operand : place.operands) {
    if (operand.is_place) lend(operand);
  }
}

bool is_unchanging(const Expression& value) {
  const Variable* variable = value.op == Op::load ? value.bare().variable : nullptr;
  return variable != nullptr && variable->is_const && variable->sort != Sort::object;
}

/// Whether a constructor would leave the object as it finds it.
bool does_nothing(const clang::Expr* value) {
  const auto* construction = llvm::dyn_cast_or_null<clang::CXXConstructExpr>(value);
  return value == nullptr || (construction != nullptr && construction->getNumArgs() == 0 &&
                              construction->getConstructor()->isTrivial() &&
                              !construction->requiresZeroInitialization());
}

}  // namespace

Expression as_named(Expression place, const clang::Expr& source) {
  if (!source.isXValue() || place.op == Op::variable) return place;
  const Sort sort = place.sort;
  Expression named = compose(Op::part, "::__ktune::as_place($)", {std::move(place)}, sort);
  named.is_place = true;
  return named;
}

bool is_closure(clang::QualType type) {
  const clang::CXXRecordDecl* record = type.getNonReferenceType()->getAsCXXRecordDecl();
  return record != nullptr && record->isLambda();
}

void FunctionReader::declare(const clang::VarDecl& variable, Statements& out) {
  // The others are declared where they are first used.
  if (!variable.hasLocalStorage()) {
    if (variable.hasInit() && !is_shared(variable) && !variable.hasConstantInitialization())
      throw Refusal("its static " + variable.getNameAsString() + " is initialised at run time");
    return;
  }
  Binding binding = bind(variable, variable.getInit(), out);
  bindings_[&variable] = std::move(binding);
  if (const auto* parts = dyn_cast<clang::DecompositionDecl>(&variable)) {
    for (const clang::BindingDecl* part : parts->bindings()) {
      if (const clang::VarDecl* holder = part->getHoldingVar()) declare(*holder, out);
    }
  }
}

FunctionReader::Binding FunctionReader::bind(const clang::ValueDecl& name, const clang::Expr* value,
                                             Statements& out) {
  const clang::QualType type = name.getType();
  if (is_closure(type)) return {{}, read_closure(*value, out)};
  if (type->isReferenceType())
    return {as_named(settle(read(value, out), type.getNonReferenceType(), out), *value)};
  Variable& variable = add_variable(name.getNameAsString(), type);
  const clang::ASTContext& context = name.getASTContext();
  if (const clang::CharUnits alignment = context.getDeclAlign(&name, true);
      alignment > context.getTypeAlignInChars(type.getCanonicalType())) {
    variable.alignment = static_cast<unsigned>(alignment.getQuantity());
    variable.size = context.getTypeSizeInChars(type).getQuantity();
  }
  // A variable's initialiser can name it. A parameter's is read in the caller.
  if (!isa<clang::ParmVarDecl, clang::FieldDecl>(name)) bindings_[&name] = {variable.place()};
  initialise(variable, does_nothing(value) ? Expression() : read(value, out), out);
  return {variable.place()};
}

Variable& FunctionReader::add_variable(std::string name, clang::QualType type) {
  const clang::ASTContext& context = function_->getASTContext();
  if (type.isDestructedType() != clang::QualType::DK_none) {
    throw Refusal((name.empty() ? "a temporary" : name) + " has a destructor");
  }
  Variable variable{std::move(name), names_.plain_type(type), sort_of(type)};
  for (; const clang::ArrayType* array = context.getAsArrayType(type); ++variable.rank)
    type = array->getElementType();
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  variable.is_const = type.isConstQualified() && (record == nullptr || !record->hasMutableFields());
  variable.is_volatile = type.isVolatileQualified();
  if (variable.rank > 0 && !type.isTriviallyCopyableType(context))
    throw Refusal("it has an array of objects that cannot be copied as bytes");
  return reading_.kernel.add(std::move(variable));
}

void FunctionReader::initialise(Variable& variable, Expression value, Statements& out) {
  const bool may_dangle =
      value.any([](const Expression& part) { return part.op == Op::temporary && part.use.keeps; });
  if (may_dangle && variable.sort != Sort::whole && variable.sort != Sort::real)
    throw Refusal("it may keep the address of a temporary");
  if (value.has(effect::keeps_self) && variable.sort != Sort::whole &&
      variable.sort != Sort::real) {
    if (variable.rank > 0) throw Refusal("it has an array of objects that know their addresses");
    variable.escapes = variable.knows_address = true;
  }
  if (variable.rank > 0 && value.op == Op::load) throw Refusal("it copies an array");
  variable.initialiser = std::move(value);
  out.push_back({.kind = Kind::declaration, .variable = &variable});
}

Expression FunctionReader::settle(Expression expression, clang::QualType type, Statements& out) {
  if (expression.op == Op::constant || type->isFunctionType()) return expression;
  if (expression.is_place) return settle_part(std::move(expression), out);
  if (is_unchanging(expression)) return expression;
  if (type->isArrayType() || !type.isTriviallyCopyableType(function_->getASTContext()) ||
      (type->isRecordType() && expression.has(effect::keeps_self)))
    throw Refusal("it would have to copy an object of type " + type.getAsString());
  Variable& variable = add_variable({}, type);
  variable.is_const = true;
  initialise(variable, std::move(expression), out);
  Expression value = variable.value();
  if (value.sort == Sort::object)
    value.form = "static_cast<" + variable.type + "&&>(" + value.form + ")";
  return value;
}

Expression FunctionReader::settle_part(Expression expression, Statements& out) {
  switch (expression.op) {
    case Op::constant:
    case Op::variable:
    case Op::index:
    case Op::global:
      return expression;
    case Op::memory:
    case Op::part:
    case Op::element:
      for (Expression& operand : expression.operands)
        operand = settle_part(std::move(operand), out);
      return expression;
    default:
      break;
  }
  if (is_unchanging(expression)) return expression;
  if (expression.type.empty()) throw Refusal("it binds a reference to what cannot be kept");
  const Use use = expression.use;
  if (expression.op == Op::temporary) {
    Variable& variable = reading_.kernel.add({{}, expression.type, expression.sort});
    initialise(variable, std::move(expression.operands[0]), out);
    return variable.place(use);
  }
  if (!expression.is_place) {
    Variable& variable = reading_.kernel.add({{}, expression.type, expression.sort});
    variable.is_const = true;
    initialise(variable, std::move(expression), out);
    return variable.value();
  }
  Variable& pointer = reading_.kernel.add({{}, names_.alias(expression.type + "*"), Sort::pointer});
  pointer.is_const = true;
  Expression place = compose(Op::memory, "(*$)", {pointer.value()}, expression.sort);
  place.is_place = true;
  place.use = {true, true};
  lend(expression);
  initialise(
      pointer,
      compose(Op::other, "__builtin_addressof(::__ktune::as_place($))", {std::move(expression)}),
      out);
  return place;
}

const FunctionReader::Binding& FunctionReader::binding_of(const clang::Decl* name) const {
  const auto found = bindings_.find(name);
  if (found == bindings_.end())
    throw Refusal("it names a variable or `this` from outside a function");
  return found->second;
}

Expression FunctionReader::read_name(const clang::Expr& expression, const clang::ValueDecl& name) {
  if (const auto* function = dyn_cast<clang::FunctionDecl>(&name)) {
    if ((analysis_.effects_of(*function) & (effect::waits | effect::in_step)) != 0)
      throw Refusal("it takes the address of " + name.getNameAsString() + ", which waits");
    return {Op::constant, names_.function(*function)};
  }
  const auto* variable = dyn_cast<clang::VarDecl>(&name);
  if (variable == nullptr) throw Refusal("it takes the address of " + name.getNameAsString());
  const Use use = analysis_.use_of(expression);
  if (is_index(*variable)) {
    return {.op = Op::index,
            .form = name.getNameAsString(),
            .sort = Sort::object,
            .is_place = true,
            .use = use,
            .sign = name.getNameAsString()};
  }
  if (!variable->hasLocalStorage()) return used_as(read_static(*variable), use);
  const Binding& binding = binding_of(variable);
  if (binding.closure != nullptr) names_.type(variable->getType());  // It refuses.
  return used_as(binding.place, use);
}

Expression FunctionReader::read_static(const clang::VarDecl& variable) {
  const clang::QualType type = variable.getType();
  Expression place{.op = Op::global, .sort = sort_of(type.getNonReferenceType()), .is_place = true};
  place.is_immutable = !type->isReferenceType() && is_immutable(variable);
  const bool is_dynamic = is_shared(variable) && variable.hasExternalStorage();
  if (!is_dynamic && !variable.isStaticLocal()) {
    place.form = names_.name(variable);
    return place;
  }
  if (is_in_copy_) throw Refusal("a local type uses " + variable.getNameAsString());
  // The loops have their own copy, which is right only if nothing else uses the original.
  if (!is_shared(variable) && !place.is_immutable && !is_kernel_)
    throw Refusal(function_->getNameAsString() + " has a static variable");
  if (const auto known = reading_.statics.find(&variable); known != reading_.statics.end())
    return known->second;
  const std::string name = reading_.kernel.add({variable.getNameAsString()}).name;
  const std::string type_name = names_.type(type);
  if (is_dynamic) {
    reading_.kernel.statics +=
        fmt::format("auto& {} = ::__ktune::dynamic_shared<{}&>();\n", name, type_name);
  } else {
    constexpr long cache_line = 64;
    const std::string value =
        does_nothing(variable.getInit()) ? "" : " = " + read_alone(variable.getInit());
    reading_.kernel.statics += fmt::format(
        "alignas({}) static {}{} {}{};\n",
        std::max<long>(variable.getASTContext().getDeclAlign(&variable).getQuantity(), cache_line),
        is_shared(variable) ? "thread_local " : "", type_name, name, value);
  }
  place.form = name;
  return reading_.statics[&variable] = place;
}

/// A lambda is only the names that it captures, since each call of it is read in.
std::shared_ptr<const FunctionReader::Closure> FunctionReader::read_closure(
    const clang::Expr& given, Statements& out) {
  using namespace clang;
  const Expr& expression = *given.IgnoreParenImpCasts();
  const CXXRecordDecl& record = *expression.getType()->getAsCXXRecordDecl();
  const auto* lambda = dyn_cast<LambdaExpr>(&expression);
  if (lambda == nullptr) {
    if (record.capture_size() == 0 && !expression.HasSideEffects(record.getASTContext()))
      return std::make_shared<Closure>();
    if (const Expr* inner = wrapped_by(expression)) return read_closure(*inner, out);
    if (const auto* cast = dyn_cast<CastExpr>(&expression))
      return read_closure(*cast->getSubExpr(), out);
    if (const auto* name = dyn_cast<DeclRefExpr>(&expression))
      return binding_of(name->getDecl()).closure;
    const auto* call = dyn_cast<CallExpr>(&expression);
    if (call != nullptr && call->getDirectCallee() != nullptr &&
        is_passing(*call->getDirectCallee()))
      return read_closure(*call->getArg(0), out);
    // A copy of one that cannot change is as good as the original.
    const auto* copy = dyn_cast<CXXConstructExpr>(&expression);
    if (copy != nullptr && copied_by(*copy) != nullptr && record.getLambdaCallOperator()->isConst())
      return read_closure(*copied_by(*copy), out);
    throw Refusal("it copies a mutable lambda, or gets a lambda from elsewhere than a variable");
  }
  const auto closure = std::make_shared<Closure>();
  auto field = record.field_begin();
  const Expr* const* value = lambda->capture_init_begin();
  for (const LambdaCapture& capture : lambda->captures()) {
    if (capture.getCaptureKind() == LCK_This) {
      closure->captures[nullptr] = binding_of(nullptr);
    } else {
      const Decl* name = capture.capturesVariable() ? capture.getCapturedVar() : nullptr;
      if (*value == nullptr || llvm::isa_and_nonnull<BindingDecl>(name))
        throw Refusal("it has a lambda whose captures cannot be followed");
      closure->captures[name] = bind(**field, *value, out);
    }
    ++field, ++value;
  }
  return closure;
}

}  // namespace ktune::detail::frontend::host
