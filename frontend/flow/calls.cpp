// The part of Interpreter that follows calls.

#include "base/text.hpp"
#include "frontend/flow/interpreter.hpp"
#include "frontend/types.hpp"

namespace ktune::detail::frontend {
namespace {

using llvm::dyn_cast;

constexpr std::size_t deepest_call = 16;

bool is_plain_copy(const clang::FunctionDecl& function) {
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
  const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&function);
  return method != nullptr && (method->isDefaulted() || !is_users(*method)) &&
         (constructor != nullptr
              ? constructor->isCopyOrMoveConstructor()
              : method->isCopyAssignmentOperator() || method->isMoveAssignmentOperator());
}

}  // namespace

Symbolic Interpreter::call(const clang::CallExpr& site) {
  Call made{site, site.getDirectCallee()};
  if (made.callee != nullptr && made.callee->isConstexpr() && !site.isGLValue()) {
    if (auto known = folded(site)) return *known;
  }
  made.written.assign(site.arg_begin(), site.arg_end());
  if (const auto* method = dyn_cast<clang::CXXMemberCallExpr>(&site)) {
    made.object = method->getImplicitObjectArgument();
  } else if (llvm::isa<clang::CXXOperatorCallExpr>(site) &&
             llvm::isa_and_nonnull<clang::CXXMethodDecl>(made.callee)) {
    made.object = made.written.front();
    made.written.erase(made.written.begin());
  }
  if (made.object != nullptr) {
    made.self = evaluate(made.object);
    if (!made.object->isGLValue() && !made.object->getType()->isPointerType())
      made.self = keep(made.object, made.self);
  }
  return dispatch(made);
}

Symbolic Interpreter::construct(const clang::CXXConstructExpr& site) {
  Call made{site, site.getConstructor()};
  if (is_plain_copy(*made.callee) && site.getNumArgs() > 0) return value_of(site.getArg(0));
  made.written.assign(site.arg_begin(), site.arg_end());
  made.self = keep(&site, {symbols_.unknown({})});
  if (made.callee->isTrivial()) return load(made.self, site.getType());
  const Symbolic result = dispatch(made);
  // The walk does not see where an object's life ends.
  const clang::CXXDestructorDecl* destructor = site.getConstructor()->getParent()->getDestructor();
  if (destructor != nullptr && destructor->isUserProvided() && is_users(*destructor))
    flow_.is_partial = true;
  return is_users(*made.callee) ? load(made.self, site.getType()) : result;
}

Symbolic Interpreter::dispatch(Call& call) {
  call.arguments.reserve(call.written.size());
  for (const Expr* argument : call.written) call.arguments.push_back(evaluate(argument));
  if (call.callee != nullptr && is_plain_copy(*call.callee) && call.arguments.size() == 1) {
    const clang::QualType type = call.written[0]->getType();
    store(call.self, type,
          call.written[0]->isGLValue() ? load(call.arguments[0], type) : call.arguments[0]);
    return call.self;
  }
  const clang::FunctionDecl* definition = nullptr;
  if (call.callee != nullptr) call.callee->hasBody(definition);
  if (call.callee != nullptr &&
      (call.callee->getBuiltinID() != 0 ||
       (definition != nullptr ? !is_users(*definition)
                              : call.callee->isImplicit() || !is_users(*call.callee))))
    return library(call);
  const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(definition);
  if (definition == nullptr || (method != nullptr && method->isVirtual()) ||
      frames_.size() >= deepest_call) {
    flow_.calls_unknown = flow_.hides_threads = true;
    return unseen(call, false);
  }
  if (std::ranges::count(frames_, definition, &Frame::function) != 0) return unseen(call, false);
  const bool is_lambda = method != nullptr && method->getParent()->isLambda();
  return enter(*definition, is_lambda ? frames_.back().self : call.self, call.arguments);
}

void Interpreter::run_body(const clang::FunctionDecl& function) {
  if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&function)) {
    const Symbolic self = frames_.back().self;
    for (const clang::CXXCtorInitializer* initializer : constructor->inits()) {
      const Symbolic value = evaluate(initializer->getInit());
      Symbolic address = self;
      if (const clang::FieldDecl* field = initializer->getAnyMember()) {
        address.path.push_back(identifier_of(*field));
      } else if (const Symbolic before = load(self, {}); !before.fields.empty()) {
        address.is_element = true;  // A second base.
      }
      store(address, {}, value);
    }
  }
  execute(function.getBody());
}

Symbolic Interpreter::enter(const clang::FunctionDecl& function, const Symbolic& self,
                            const std::vector<Symbolic>& arguments) {
  const Span span = parsed_.trace.errors.empty() ? Span() : span_of(function);
  if (function.isInvalidDecl() || !function.hasBody() ||
      std::ranges::any_of(parsed_.trace.errors,
                          [&](const Trace::Fault& fault) { return span.contains(fault.place); }))
    flow_.is_partial = true;
  Frame& frame = frames_.emplace_back(Frame{&function, self});
  for (unsigned i = 0; i < std::min<std::size_t>(function.getNumParams(), arguments.size()); ++i)
    keep(function.getParamDecl(i), arguments[i]);
  const Guards guards = state_.guards;
  run_body(function);
  join(state_, frame.returned);
  const auto returned = state_.slots.find(&function);
  Symbolic result =
      returned == state_.slots.end() ? Symbolic{symbols_.unknown({})} : *returned->second;
  for (const void* slot : frame.slots) {
    if (slot != result.slot) state_.slots.erase(slot);
  }
  frames_.pop_back();
  state_.guards = guards;
  state_.is_reached = true;
  return result;
}

/// A library may call any lambda or function object that it is given.
void Interpreter::call_back(clang::QualType type, const Symbolic& given) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition() || !is_users(*record)) return;
  const auto run_operator = [&](const clang::FunctionDecl* function) {
    if (function == nullptr || function->getOverloadedOperator() != clang::OO_Call ||
        !function->hasBody() || frames_.size() >= deepest_call ||
        std::ranges::count(frames_, function, &Frame::function) != 0)
      return;
    std::vector<Symbolic> arguments(function->getNumParams(), given);
    for (unsigned i = 0; i < arguments.size(); ++i) {
      const clang::ParmVarDecl* parameter = function->getParamDecl(i);
      if (parameter->getType()->isReferenceType())
        arguments[i] = keep(parameter->getTypeSourceInfo(), given);
    }
    enter(*function, record->isLambda() ? frames_.back().self : keep(record, given), arguments);
  };
  for (const clang::Decl* declared : record->getDefinition()->decls()) {
    if (const auto* generic = dyn_cast<clang::FunctionTemplateDecl>(declared)) {
      std::ranges::for_each(generic->specializations(), run_operator);
    } else {
      run_operator(dyn_cast<clang::FunctionDecl>(declared));
    }
  }
}

/// A function whose body is not followed reads and writes whatever it is given the address of.
Symbolic Interpreter::unseen(const Call& call, bool is_library) {
  std::vector<Symbolic> inputs;
  std::vector<std::pair<Symbolic, clang::QualType>> outputs;
  bool has_memory = false;
  const auto take = [&](Symbolic value, const Expr& written, bool may_change) {
    const clang::QualType type = written.getType();
    if (written.isGLValue()) {
      if (may_change && !type.isConstQualified()) outputs.emplace_back(value, type);
      value = load(value, type);
    }
    // It may follow the pointers in a structure, too.
    for (const auto& [field, held] : value.fields) escape(held);
    if (value.slot != nullptr) escape(held_at(value));
    if ((type->isPointerType() && !is_texture(type)) || !value.objects.empty()) {
      const clang::QualType element = type->getPointeeType();
      has_memory = has_memory || value.slot == nullptr;
      // It may go on from there by any amount.
      value.subscripts.clear();
      value.is_element = value.slot != nullptr;
      inputs.push_back(load(value, element));
      if (element.isNull() || !element.isConstQualified()) outputs.emplace_back(value, element);
    }
    inputs.push_back(std::move(value));
  };
  const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(call.callee);
  if (call.object != nullptr)
    take(call.self, *call.object, method == nullptr || !method->isConst());
  for (std::size_t i = 0; i < call.arguments.size(); ++i)
    take(call.arguments[i], *call.written[i], true);

  Symbolic result = blend(inputs);
  Symbolic data{result.number};
  if (!is_library) use(Parameter::unknown_use, result);
  for (std::size_t i = 0; has_memory && i < call.arguments.size(); ++i) {
    if (call.written[i]->getType()->isIntegerType()) use(Parameter::steers, call.arguments[i]);
  }
  for (const Expr* argument : call.written) call_back(argument->getType(), data);
  for (const auto& [address, type] : outputs) store(address, type, data);
  const clang::QualType type = call.site.getType();
  if (!call.site.isGLValue())
    return type->isArithmeticType() || type->isVectorType() ? data : result;
  // A reference to an element of what it was given.
  use(Parameter::steers, blend(call.arguments));
  if (!result.objects.empty() || call.self.slot == nullptr) return result;
  const Symbolic held = load(call.self, {});
  const bool may_be_view = std::ranges::any_of(flow_.objects, [&](const Object& object) {
    return object.kind == Object::Kind::value && taint_of(held)[object.bit];
  });
  if (may_be_view && call.object->getType()->isRecordType() && !call.arguments.empty())
    access({result.number}, type, {.reads = true, .writes = !type.isConstQualified()});
  Symbolic element = call.self;
  element.is_element = true;
  return element;
}

}  // namespace ktune::detail::frontend
