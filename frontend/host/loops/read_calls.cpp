// The part of FunctionReader that knows calls, and puts a function's statements in their place.
#include <fmt/core.h>

#include "base/text.hpp"
#include "frontend/host/library.hpp"
#include "frontend/host/loops/reader.hpp"

namespace ktune::detail::frontend::host {
namespace {

using llvm::dyn_cast;
using llvm::isa;

constexpr Effects any_wait = effect::waits | effect::in_step;

bool takes_closure(const clang::FunctionDecl& callee) {
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&callee);
  return (method != nullptr && method->getParent()->isLambda() &&
          method->getOverloadedOperator() == clang::OO_Call) ||
         std::ranges::any_of(callee.parameters(), [](const clang::ParmVarDecl* parameter) {
           return is_closure(parameter->getType());
         });
}

int count_returns(const clang::Stmt* statement) {
  if (statement == nullptr || isa<clang::Expr>(statement)) return 0;
  int count = isa<clang::ReturnStmt>(statement) ? 1 : 0;
  for (const clang::Stmt* part : statement->children()) count += count_returns(part);
  return count;
}

const clang::ReturnStmt* only_return(const clang::Stmt* statement) {
  const auto* block = llvm::dyn_cast_or_null<clang::CompoundStmt>(statement);
  return block != nullptr && block->size() == 1
             ? only_return(block->body_front())
             : llvm::dyn_cast_or_null<clang::ReturnStmt>(statement);
}

/// Whether a statement is `if (...) return ...;`.
const clang::IfStmt* as_early_return(const clang::Stmt* statement) {
  const auto* branch = dyn_cast<clang::IfStmt>(statement);
  return branch != nullptr && branch->getInit() == nullptr && !branch->hasVarStorage() &&
                 branch->getElse() == nullptr && !branch->isConstexpr() &&
                 only_return(branch->getThen()) != nullptr
             ? branch
             : nullptr;
}

}  // namespace

Expression FunctionReader::read_call(const clang::CallExpr& call, Statements& out) {
  const Arguments arguments(call);
  const clang::FunctionDecl* callee = arguments.callee;
  if (callee == nullptr) return read_plain_call(call, arguments, out);
  if (is_wait(*callee)) return read_wait(call, out);
  if (is_passing(*callee)) {
    return compose(Op::part, "((" + names_.type(callee->getReturnType()) + ")$)",
                   {read(arguments.list[0], out)});
  }
  const auto* method = dyn_cast<clang::CXXMethodDecl>(callee);
  if (method != nullptr && method->isTrivial() && isa<clang::CXXOperatorCallExpr>(call)) {
    std::vector<Expression> sides = read_all({arguments.list[0], arguments.object}, out);
    const std::string source = names_.type(callee->getParamDecl(0)->getType());
    Expression result = compose(Op::assignment, "($ = (" + source + ")$)",
                                {std::move(sides[1]), std::move(sides[0])});
    result.sign = "=";
    return result;
  }
  const bool must = (analysis_.effects_of(*callee) & any_wait) != 0 || takes_closure(*callee);
  if (must) return read_callee(call, arguments, out);
  if (is_worth_reading_in(*callee)) {
    try {
      Statements statements;
      Expression result = read_callee(call, arguments, statements);
      std::ranges::move(statements, std::back_inserter(out));
      return result;
    } catch (const Refusal&) {  // NOLINT(bugprone-empty-catch): it can be called as it is.
    }
  }
  return read_plain_call(call, arguments, out);
}

Expression FunctionReader::read_construction(const clang::CXXConstructExpr& construction,
                                             Statements& out) {
  const std::string type = names_.plain_type(construction.getType());
  if (const clang::Expr* original = copied_by(construction)) {
    const std::string source =
        names_.type(construction.getConstructor()->getParamDecl(0)->getType());
    return compose(Op::load, "(" + type + "((" + source + ")$))", {read(original, out)});
  }
  Expression call = read_plain_call(construction, Arguments(construction), out);
  if (construction.getType()->isArrayType()) call.form = "{}";
  return call;
}

/// Every argument is cast to its parameter's type, so that the same overload is chosen again.
Expression FunctionReader::read_plain_call(const clang::Expr& call, const Arguments& arguments,
                                           Statements& out) {
  using namespace clang;
  const FunctionDecl* callee = arguments.callee;
  const auto* method = llvm::dyn_cast_or_null<CXXMethodDecl>(callee);
  if (isa_and_nonnull<CXXDestructorDecl>(callee)) throw Refusal("it calls a destructor");
  Expression result{Op::call};
  Summary unknown{effect::acts | effect::loads | effect::calls_pointer};
  result.effects = callee == nullptr ? 0 : analysis_.effects_of(*callee);
  if (callee == nullptr || (method != nullptr && method->isVirtual()))
    result.effects |= analysis_.effects_of(unknown);
  if ((result.effects & any_wait) != 0)
    throw Refusal("a constructor, or a function that it calls through a pointer, waits");
  result.use = analysis_.use_of(call);
  if (callee != nullptr && is_extreme(*callee)) result.op = Op::extreme;

  std::vector<const Expr*> operands = arguments.list;
  std::string head;
  Expression object;
  if (isa<CXXConstructExpr>(call)) {
    names_.use(*callee);
    head = names_.plain_type(call.getType());
  } else if (callee == nullptr) {
    operands.insert(operands.begin(), llvm::cast<CallExpr>(call).getCallee());
    head = "$";
  } else if (arguments.object == nullptr || method->isStatic()) {
    const auto* member =
        dyn_cast<MemberExpr>(llvm::cast<CallExpr>(call).getCallee()->IgnoreParenImpCasts());
    if (member != nullptr && member->getBase()->HasSideEffects(callee->getASTContext()))
      read_discarded(member->getBase(), out);
    head = names_.function(*callee);
  } else {
    const bool points = arguments.object->getType()->isPointerType();
    const auto* member =
        dyn_cast<MemberExpr>(llvm::cast<CallExpr>(call).getCallee()->IgnoreParens());
    const QualType self = method->getThisType()->getPointeeType();
    const bool is_direct = member != nullptr && member->hasQualifier();
    head = fmt::format("(({}{})$).{}{}", names_.type(self),
                       method->getRefQualifier() == RQ_RValue ? "&&" : "&",
                       is_direct ? names_.plain_type(self) + "::" : "", names_.member(*method));
    // A cast to an lvalue cannot take a temporary as it is.
    if (arguments.object->isXValue()) head.replace(head.find('$'), 1, "::__ktune::as_place($)");
    if (points) {
      object = read_pointee(*arguments.object, analysis_.use_of(*arguments.object), out);
      if (!operands.empty()) object = settle_part(std::move(object), out);
    } else {
      operands.insert(operands.begin(), arguments.object);
    }
  }
  result.operands = read_all(operands, out, analysis_.needs_order(call));
  if (!object.empty()) result.operands.insert(result.operands.begin(), std::move(object));
  std::vector<std::string> list;
  for (unsigned index = 0; index < arguments.list.size(); ++index) {
    const bool is_listed =
        callee != nullptr && index < callee->getNumParams() && callee->getBuiltinID() == 0;
    const QualType type = is_listed ? callee->getParamDecl(index)->getType() : QualType();
    const bool is_cast = is_listed && !type->isRecordType();
    list.push_back(is_cast ? "(" + names_.type(type) + ")$" : "$");
  }
  result.form = compose(Op::call, "(" + head + "(" + join(list) + "))").form;
  return result;
}

/// Each thread leaves its value in a __ktune::Meeting, and reads the outcome in the next loop.
Expression FunctionReader::read_wait(const clang::CallExpr& call, Statements& out) {
  const std::string name = call.getDirectCallee()->getNameAsString();
  const Kind kind = name.starts_with("__syncthreads") ? Kind::barrier : Kind::meeting;
  const bool shuffles = name.starts_with("__shfl");
  std::vector<Expression> arguments;
  Expression brought{Op::constant, "0"};
  for (unsigned index = 0; index < call.getNumArgs(); ++index) {
    const clang::Expr* argument = call.getArg(index);
    Expression held = settle(read(argument, out), argument->getType(), out);
    const bool is_value = index == (name.ends_with("_sync") ? 1U : 0U) && name != "__syncwarp";
    if (is_value) brought = held;
    if (shuffles || !is_value) arguments.push_back(std::move(held));
  }
  if (call.getType()->isVoidType()) {
    out.push_back({kind});
    return {Op::constant, "void()"};
  }
  const std::string meeting = reading_.kernel.add({"meeting"}).name;
  out.push_back({Kind::storage, {}, "::__ktune::Meeting " + meeting});
  Expression bring = compose(Op::call, meeting + (shuffles ? ".bring" : ".vote") + "(__rank, $)",
                             {std::move(brought)});
  bring.effects = effect::acts;
  out.push_back({Kind::expression, std::move(bring)});
  out.push_back({kind, {}, shuffles ? "" : meeting + ".tally()"});

  std::string form = meeting + "." + name;
  if (kind == Kind::meeting) {
    form += "(__rank";
    for (std::size_t index = 0; index < arguments.size(); ++index) form += ", $";
    form += ")";
  }
  Expression result = compose(Op::call, form, std::move(arguments));
  result.effects = kind == Kind::barrier ? effect::loads : effect::acts;
  return result;
}

/// An index or a clamp in a callee would hide from the plan that neighbouring threads read
/// neighbouring cells.
bool FunctionReader::is_worth_reading_in(const clang::FunctionDecl& callee) {
  constexpr std::size_t most_variables = 300;
  const Effects effects = analysis_.effects_of(callee);
  if (is_in_copy_ || optional_depth_ > 0 || reading_.kernel.keeps_order || !callee.hasBody() ||
      reading_.kernel.variables.size() > most_variables || is_extreme(callee) ||
      callee.hasAttr<clang::NoInlineAttr>() || callee.isNoReturn() ||
      (effects & effect::has_static) != 0 || !(is_users(callee) || is_runtimes(callee)))
    return false;
  if ((effects & (effect::reads_thread | effect::reads_block | effect::reads_shape)) != 0)
    return true;
  const bool takes_index =
      std::ranges::any_of(callee.parameters(), [](const clang::ParmVarDecl* each) {
        return sort_of(each->getType().getNonReferenceType()) == Sort::whole;
      });
  const bool gives_index = sort_of(callee.getReturnType()) == Sort::whole;
  return takes_index && (effects & effect::chooses) != 0 && !is_runtimes(callee) &&
         (gives_index || (effects & (effect::loads | effect::acts)) != 0);
}

Expression FunctionReader::read_callee(const clang::CallExpr& call, const Arguments& arguments,
                                       Statements& out) {
  const clang::FunctionDecl* function = arguments.callee;
  const std::string name = function->getNameAsString();
  const auto* method = dyn_cast<clang::CXXMethodDecl>(function);
  if (!function->hasBody(function) || function->isVariadic() ||
      (method != nullptr && method->isVirtual()))
    throw Refusal(name + " waits or takes a lambda, and is virtual, variadic or not defined");
  for (const FunctionReader* reader = this; reader != nullptr; reader = reader->caller_) {
    if (reader->function_ == function)
      throw Refusal(name + " waits or takes a lambda, and is recursive");
  }
  FunctionReader callee(reading_, function, this);
  callee.is_in_copy_ = is_in_copy_;
  if (const clang::Expr* object = arguments.object) {
    if (method->getParent()->isLambda()) {
      callee.bindings_ = read_closure(*object, out)->captures;
    } else {
      const bool points = object->getType()->isPointerType();
      callee.bindings_[nullptr] = {as_named(
          settle_part(points ? read_pointee(*object, {}, out) : read(object, out), out), *object)};
    }
  }
  for (unsigned index = 0; index < arguments.list.size(); ++index) {
    const clang::ParmVarDecl* parameter = function->getParamDecl(index);
    callee.bindings_[parameter] = bind(*parameter, arguments.list[index], out);
  }
  Expression result = callee.read_body(out);
  return call.isGLValue() ? used_as(std::move(result), analysis_.use_of(call)) : result;
}

Expression FunctionReader::read_body(Statements& out) {
  const clang::QualType type = function_->getReturnType();
  const auto* body = dyn_cast<clang::CompoundStmt>(function_->getBody());
  if (body == nullptr) throw Refusal("it has `try`");
  llvm::ArrayRef<clang::Stmt*> statements(body->body_begin(), body->body_end());
  const clang::ReturnStmt* last = statements.empty() ? nullptr : only_return(statements.back());
  // Early returns just before the last are one expression, which the plan can see through.
  std::size_t first = statements.size() - (last != nullptr ? 1 : 0);
  if (last != nullptr && type->isScalarType() &&
      (analysis_.effects_of(*function_) & any_wait) == 0 && !takes_closure(*function_)) {
    while (first > 0 && as_early_return(statements[first - 1]) != nullptr) --first;
  }
  if (static_cast<std::size_t>(count_returns(body)) == statements.size() - first &&
      (last != nullptr || type->isVoidType())) {
    read_sequence(statements.take_front(first), out);
    if (type->isVoidType()) {
      if (last != nullptr) read_discarded(last->getRetValue(), out);
      return {Op::constant, "void()"};
    }
    return settle(read_returns(statements.drop_front(first), out), type.getNonReferenceType(), out);
  }

  const clang::ASTContext& context = function_->getASTContext();
  if (!type->isVoidType()) {
    if (type->isReferenceType() || !type.isTrivialType(context))
      throw Refusal(function_->getNameAsString() +
                    " returns a reference or an object before its end");
    initialise(*(result_ = &add_variable("result", type.getCanonicalType().getUnqualifiedType())),
               {}, out);
  }
  Statement block;
  initialise(*(has_returned_ = &add_variable("returned", context.BoolTy)), {Op::constant, "false"},
             block.parts);
  read_sequence(statements, block.parts);
  out.push_back(std::move(block));
  return result_ == nullptr ? Expression{Op::constant, "void()"} : result_->value();
}

/// For `if (a) return b; ... return c;`.
Expression FunctionReader::read_returns(llvm::ArrayRef<clang::Stmt*> statements, Statements& out) {
  if (statements.size() == 1) return read(only_return(statements[0])->getRetValue(), out);
  const Nesting nesting(reading_.depth);
  const clang::IfStmt& branch = *as_early_return(statements[0]);
  Statements skipped;
  Expression choice = compose(Op::conditional, "($ ? $ : $)", {read(branch.getCond(), out)},
                              sort_of(function_->getReturnType()));
  ++optional_depth_;
  choice.operands.push_back(read(only_return(branch.getThen())->getRetValue(), skipped));
  choice.operands.push_back(read_returns(statements.drop_front(), skipped));
  --optional_depth_;
  if (!skipped.empty()) throw Refusal(function_->getNameAsString() + " returns before its end");
  return choice;
}

}  // namespace ktune::detail::frontend::host
