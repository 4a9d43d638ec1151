#include "frontend/host/analysis_reader.hpp"

#include <clang/AST/ASTLambda.h>
#include <clang/AST/StmtCXX.h>
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/host/library.hpp"

namespace ktune::detail::frontend::host {
namespace {

using llvm::dyn_cast;
using llvm::isa;

constexpr Use is_read{.reads = true}, is_kept{.keeps = true}, is_updated{true, true};
/// Beyond this the stack could fail.
constexpr int deepest_analysis = 3000;

/// Expressions that do nothing but evaluate their parts.
bool is_plain_node(const clang::Expr& node) {
  using namespace clang;
  return isa<IntegerLiteral, FloatingLiteral, CharacterLiteral, StringLiteral, CXXBoolLiteralExpr,
             CXXNullPtrLiteralExpr, GNUNullExpr, InitListExpr, ImplicitValueInitExpr,
             CXXScalarValueInitExpr, CXXStdInitializerListExpr, PredefinedExpr, SourceLocExpr,
             OffsetOfExpr, SizeOfPackExpr, TypeTraitExpr, ImaginaryLiteral>(node);
}

}  // namespace

void Analysis::Reader::read_function() {
  if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(function_)) {
    for (const clang::CXXCtorInitializer* each : constructor->inits())
      read(each->getInit(), is_kept);
    for (const clang::CXXMethodDecl* method : constructor->getParent()->methods()) {
      if (method->isVirtual()) note_pointed_to(*method);
    }
  } else if (const auto* destructor = dyn_cast<clang::CXXDestructorDecl>(function_)) {
    if (destructor->getOperatorDelete() != nullptr) note_callee(*destructor->getOperatorDelete());
    for (const clang::FieldDecl* field : destructor->getParent()->fields())
      note_destructor(field->getType());
    for (const clang::CXXBaseSpecifier& base : destructor->getParent()->bases())
      note_destructor(base.getType());
  }
  read(function_->getBody());
  if (isa<clang::CXXConstructorDecl>(function_) && summary_.lent[nullptr].keeps)
    summary_.own |= effect::keeps_self;
}

void Analysis::Reader::read(const clang::Stmt* statement) {
  using namespace clang;
  if (statement == nullptr) return;
  if (const auto* expression = dyn_cast<Expr>(statement)) return read(expression, {});
  if (const auto* declarations = dyn_cast<DeclStmt>(statement)) {
    for (const Decl* declaration : declarations->decls()) {
      if (const auto* variable = dyn_cast<VarDecl>(declaration)) read_variable(*variable);
      // Clang forgets a __shared__ before a union that has no name.
      const auto* record = dyn_cast<RecordDecl>(declaration);
      if (record != nullptr && record->isAnonymousStructOrUnion() &&
          record->getBeginLoc() != statement->getBeginLoc())
        summary_.own |= effect::unread | effect::acts | effect::loads | effect::shares;
    }
    return;
  }
  if (const auto* exit = dyn_cast<ReturnStmt>(statement))
    return read(exit->getRetValue(), {.returns = true});
  const auto* branch = dyn_cast<IfStmt>(statement);
  if (branch != nullptr && !branch->isConstexpr() && function_ != nullptr &&
      function_->getReturnType()->isIntegerType())
    summary_.own |= effect::chooses;
  const bool is_assembly = isa<AsmStmt>(statement);
  if (is_assembly) summary_.own |= effect::acts | effect::loads;
  for (const Stmt* part : statement->children())
    is_assembly ? read(llvm::cast<Expr>(part), is_kept) : read(part);
  if (isa<GotoStmt>(statement)) summary_.own |= effect::faults | effect::once;
  if (isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(statement)) {
    summary_.own |= effect::faults | effect::once;
    summary_.loops.push_back(statement);
    if (function_ != nullptr && analysis_.polls(*statement)) summary_.own |= effect::polls;
  }
}

void Analysis::Reader::read_variable(const clang::VarDecl& variable) {
  if (!variable.hasLocalStorage()) summary_.own |= effect::has_static;
  if (variable.isInvalidDecl() || variable.hasAttr<clang::CleanupAttr>() ||
      variable.getType()->isVariablyModifiedType())
    summary_.own |= effect::unread;
  if (const auto* cleanup = variable.getAttr<clang::CleanupAttr>())
    note_callee(*cleanup->getFunctionDecl());
  read(variable.getInit(), is_kept);
  note_destructor(variable.getType());
  if (const auto* parts = dyn_cast<clang::DecompositionDecl>(&variable)) {
    for (const clang::BindingDecl* binding : parts->bindings()) {
      if (const clang::VarDecl* holder = binding->getHoldingVar()) read_variable(*holder);
    }
  }
}

void Analysis::Reader::read(const clang::Expr* expression, Use use) {
  using namespace clang;
  if (expression == nullptr) return;
  const llvm::SaveAndRestore<int> depth(analysis_.depth_, analysis_.depth_ + 1);
  if (analysis_.depth_ > deepest_analysis || expression->isInstantiationDependent()) {
    summary_.own |= effect::unread;
    if (analysis_.depth_ > deepest_analysis) return;
    return read_unknown(*expression);
  }
  if (const Expr* inner = wrapped_by(*expression)) return read(inner, use);
  if (const auto* name = dyn_cast<DeclRefExpr>(expression))
    return note_name(*name, *name->getDecl(), use);
  if (const auto* cast = dyn_cast<CastExpr>(expression)) return read_cast(*cast, use);
  if (const auto* unary = dyn_cast<UnaryOperator>(expression)) return read_unary(*unary, use);
  if (const auto* binary = dyn_cast<BinaryOperator>(expression)) return read_binary(*binary, use);
  if (const auto* member = dyn_cast<MemberExpr>(expression)) return read_member(*member, use);
  if (isa<CallExpr, CXXConstructExpr>(expression)) return read_call(*expression, use);
  if (const auto* subscript = dyn_cast<ArraySubscriptExpr>(expression)) {
    read(subscript->getIdx());
    const Expr* array = array_of(*subscript);
    if (array == nullptr) return read_pointee(*subscript, *subscript->getBase(), use);
    summary_.own |= effect::faults;
    return read(array, use);
  }
  if (const auto* choice = dyn_cast<ConditionalOperator>(expression)) {
    if (choice->getType()->isIntegerType()) summary_.own |= effect::chooses;
    read(choice->getCond());
    read(choice->getTrueExpr(), use);
    return read(choice->getFalseExpr(), use);
  }
  if (const auto* temporary = dyn_cast<MaterializeTemporaryExpr>(expression)) {
    note_use(*temporary, use);
    return read(temporary->getSubExpr());
  }
  if (isa<CXXThisExpr>(expression)) {
    summary_.lent[nullptr].keeps = true;
    return;
  }
  if (const auto* lambda = dyn_cast<LambdaExpr>(expression)) {
    for (const Expr* captured : lambda->capture_inits()) read(captured, is_kept);
    return;
  }
  // Their operands are not evaluated.
  if (!isa<UnaryExprOrTypeTraitExpr, CXXNoexceptExpr>(expression)) read_unknown(*expression);
}

void Analysis::Reader::read_unknown(const clang::Expr& expression) {
  using namespace clang;
  if (!is_plain_node(expression)) summary_.own |= effect::acts | effect::loads;
  if (isa<CXXThrowExpr>(expression)) summary_.own |= effect::stops;
  if (expression.isGLValue() && !is_plain_node(expression)) summary_.returns_memory = true;
  if (const auto* atomic = dyn_cast<AtomicExpr>(&expression)) {
    // Only arithmetic in the runtime's own functions is known to be no lock.
    const bool is_counter = function_ != nullptr && is_runtimes(*function_) &&
                            !atomic->isCmpXChg() && !atomic->getType()->isVoidType();
    summary_.own |= effect::watches | (is_counter ? 0 : effect::orders);
  } else if (const auto* made = dyn_cast<CXXNewExpr>(&expression)) {
    if (made->getOperatorNew() != nullptr) note_callee(*made->getOperatorNew());
  } else if (const auto* freed = dyn_cast<CXXDeleteExpr>(&expression)) {
    if (freed->getOperatorDelete() != nullptr) note_callee(*freed->getOperatorDelete());
    note_destructor(freed->getDestroyedType());
    summary_.own |= effect::calls_pointer;
  } else if (const auto* inherited = dyn_cast<CXXInheritedCtorInitExpr>(&expression)) {
    note_callee(*inherited->getConstructor());
    for (const ParmVarDecl* parameter : function_->parameters()) summary_.lent[parameter] = is_kept;
  } else if (const auto* list = dyn_cast<InitListExpr>(&expression)) {
    read(list->getArrayFiller(), is_kept);
  } else if (const auto* opaque = dyn_cast<OpaqueValueExpr>(&expression)) {
    read(opaque->getSourceExpr(), is_kept);
  } else if (isa<CXXBindTemporaryExpr>(expression)) {
    note_destructor(expression.getType());
  }
  for (const Stmt* part : expression.children()) {
    const auto* operand = llvm::dyn_cast_or_null<Expr>(part);
    operand == nullptr ? read(part) : read(operand, is_kept);
  }
}

void Analysis::Reader::read_cast(const clang::CastExpr& cast, Use use) {
  const clang::Expr* operand = cast.getSubExpr();
  switch (cast.getCastKind()) {
    case clang::CK_LValueToRValue:
    case clang::CK_LValueToRValueBitCast:
      read(operand, is_read);
      return note_volatile(cast, *operand, effect::watches);
    case clang::CK_NoOp:
    case clang::CK_DerivedToBase:
    case clang::CK_UncheckedDerivedToBase:
      return read(operand, use);
    case clang::CK_ToVoid:
      return read(operand);
    default:
      // A cast to a reference may reach any part of the object, in any way.
      if (cast.isGLValue()) note_memory(cast, use);
      return read(operand, is_kept);
  }
}

void Analysis::Reader::read_unary(const clang::UnaryOperator& operation, Use use) {
  const clang::Expr& operand = *operation.getSubExpr();
  if (operation.getOpcode() == clang::UO_Deref) return read_pointee(operation, operand, use);
  if (operation.getOpcode() == clang::UO_AddrOf) return read(&operand, is_kept);
  if (!operation.isIncrementDecrementOp()) return read(&operand, use);
  read(&operand, operation.isGLValue() ? use | is_updated : is_updated);
  note_volatile(operation, operand, effect::stores_volatile);
}

void Analysis::Reader::read_binary(const clang::BinaryOperator& operation, Use use) {
  if (operation.isPtrMemOp()) {
    note_memory(operation, use);
    return read_unknown(operation);
  }
  summary_.own |= operator_effects(operation, analysis_.context_);
  if (operation.getOpcode() == clang::BO_Assign) summary_.assignments.push_back(&operation);
  const Use target = use | Use{operation.isCompoundAssignmentOp(), true};
  read(operation.getLHS(), operation.isAssignmentOp() ? target : Use());
  read(operation.getRHS(), operation.isCommaOp() ? use : Use());
  if (operation.isAssignmentOp())
    note_volatile(operation, *operation.getLHS(), effect::stores_volatile);
}

void Analysis::Reader::read_member(const clang::MemberExpr& member, Use use) {
  const clang::ValueDecl& name = *member.getMemberDecl();
  if (!isa<clang::FieldDecl>(name)) {
    read(member.getBase());
    return note_name(member, name, use);
  }
  const bool refers = name.getType()->isReferenceType();
  if (refers) note_memory(member, use);
  if (!member.isArrow()) return read(member.getBase(), refers ? is_read : use);
  read_pointee(*member.getBase(), *member.getBase(), refers ? is_read : use);
}

void Analysis::Reader::read_pointee(const clang::Expr& place, const clang::Expr& pointer, Use use) {
  const auto* self = dyn_cast<clang::CXXThisExpr>(pointer.IgnoreParenImpCasts());
  const bool is_own = self != nullptr && !isa<clang::ArraySubscriptExpr>(place) &&
                      function_ != nullptr && !clang::isLambdaCallOperator(function_);
  if (is_own) {
    note_use(place, use);
    summary_.lent[nullptr] = summary_.lent[nullptr] | use;
    return;
  }
  note_memory(place, use);
  read(&pointer);
}

void Analysis::Reader::read_call(const clang::Expr& call, Use use) {
  using namespace clang;
  const Arguments arguments(call);
  const FunctionDecl* callee = arguments.callee;
  if (callee != nullptr && is_passing(*callee)) return read(arguments.list[0], use);
  const auto* method = llvm::dyn_cast_or_null<CXXMethodDecl>(callee);
  const auto read_object = [&](Use as) {
    if (!arguments.object->getType()->isPointerType()) return read(arguments.object, as);
    read_pointee(*arguments.object, *arguments.object, as);
  };
  if (method != nullptr && method->isTrivial() && arguments.list.size() == 1) {
    if (arguments.object != nullptr) read_object(use | Use{.writes = true});
    return read(arguments.list[0], is_read);
  }

  const Summary* summary = callee == nullptr ? nullptr : &note_callee(*callee);
  if (callee == nullptr || (method != nullptr && method->isVirtual())) {
    summary_.own |= effect::acts | effect::loads | effect::calls_pointer;
    summary = nullptr;
  }
  if (callee == nullptr) read(llvm::cast<CallExpr>(call).getCallee(), is_kept);
  if (summary != nullptr && !summary->is_finished) summary = nullptr;
  const Use result = call.isGLValue() ? use : Use();
  const auto passed_as = [&](const Decl* parameter) {
    if (summary == nullptr) return Use{true, true, true};
    const auto found = summary->lent.find(parameter);
    const Use own = found == summary->lent.end() ? Use() : found->second;
    return Use{own.reads, own.writes, own.keeps} | (own.returns ? result : Use());
  };
  if (arguments.object != nullptr) read_object(passed_as(nullptr));
  if (summary != nullptr) callee->hasBody(callee);
  for (unsigned index = 0; index < arguments.list.size(); ++index) {
    const bool is_listed = summary != nullptr && index < callee->getNumParams();
    read(arguments.list[index],
         is_listed ? passed_as(callee->getParamDecl(index)) : Use{true, true, true});
  }
  note_use(call, result);
  if (summary == nullptr || summary->returns_memory) note_memory(call, result);
  summary_.calls.push_back(&call);
  if (analysis_.hands_over_volatile(call)) {
    summary_.own |= effect::in_step | effect::acts;
    summary_.volatile_accesses.push_back(&call);
  }
}

void Analysis::Reader::note_name(const clang::Expr& place, const clang::ValueDecl& name, Use use) {
  if (const auto* function = dyn_cast<clang::FunctionDecl>(&name))
    return note_pointed_to(*function);
  const auto* variable = dyn_cast<clang::VarDecl>(&name);
  if (variable == nullptr) return;
  note_use(place, use);
  summary_.named.insert(variable);
  if (use.writes || use.keeps) summary_.changed.insert(variable);
  if (is_index(*variable)) {
    const std::string_view index = identifier_of(*variable);
    summary_.own |= index == "threadIdx"  ? effect::reads_thread
                    : index == "blockIdx" ? effect::reads_block
                                          : effect::reads_shape;
    // Whoever holds its address may read it at any time.
    if (use.keeps || use.returns || use.writes) summary_.own |= effect::keeps_index;
    return;
  }
  const bool refers = variable->getType()->isReferenceType();
  if (variable->hasLocalStorage()) {
    const bool is_own =
        function_ == nullptr ||
        (variable->getParentFunctionOrMethod() == function_ && !variable->isInitCapture());
    if (function_ == nullptr && use.writes) summary_.own |= effect::acts;
    if (is_own && !refers) return;
    if (function_ != nullptr && is_own && isa<clang::ParmVarDecl>(variable)) {
      summary_.lent[variable] = summary_.lent[variable] | use;
      return;
    }
  } else {
    analysis_.reach(*variable);
    if (is_shared(*variable)) summary_.own |= effect::shares;
    if (!refers && is_immutable(*variable)) use.reads = false;
  }
  note_memory(place, use);
}

void Analysis::Reader::note_memory(const clang::Expr& place, Use use) {
  note_use(place, use);
  summary_.own |= (use.reads ? effect::loads : 0) | (use.writes ? effect::acts : 0);
  summary_.returns_memory |= use.returns;
}

void Analysis::Reader::note_use(const clang::Expr& place, Use use) {
  analysis_.uses_[&place] = analysis_.uses_[&place] | use;
}

void Analysis::Reader::note_volatile(const clang::Expr& access, const clang::Expr& place,
                                     Effects effects) {
  if (!analysis_.is_common_volatile(place)) return;
  summary_.own |= effects | effect::in_step | effect::acts;
  summary_.volatile_accesses.push_back(&access);
}

const Summary& Analysis::Reader::note_callee(const clang::FunctionDecl& callee) {
  summary_.callees.insert(&callee);
  // A lambda that is turned into a pointer is called through a function that has no body.
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&callee);
  if (method != nullptr && method->getParent()->isLambda() &&
      isa<clang::CXXConversionDecl>(method)) {
    const clang::CXXRecordDecl& closure = *method->getParent();
    if (const clang::FunctionTemplateDecl* generic = closure.getDependentLambdaCallOperator()) {
      for (const clang::FunctionDecl* each : generic->specializations()) note_pointed_to(*each);
    } else {
      note_pointed_to(*closure.getLambdaCallOperator());
    }
  }
  return analysis_.summary_of(callee);
}

void Analysis::Reader::note_pointed_to(const clang::FunctionDecl& function) {
  // A library that is given the pointer may call it at once.
  note_callee(function);
  analysis_.pointed_to_.callees.insert(&function);
}

void Analysis::Reader::note_destructor(clang::QualType type) {
  if (type.isNull()) return;
  const clang::CXXRecordDecl* record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (record != nullptr && record->hasDefinition() && !record->hasTrivialDestructor() &&
      record->getDestructor() != nullptr) {
    // It may write through the references that the object holds.
    summary_.own |= effect::acts | effect::loads;
    note_callee(*record->getDestructor());
  }
}

}  // namespace ktune::detail::frontend::host
