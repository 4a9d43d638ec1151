// The part of FunctionReader that knows C++'s statements.
#include <llvm/Support/SaveAndRestore.h>

#include "base/text.hpp"
#include "frontend/host/loops/reader.hpp"

namespace ktune::detail::frontend::host {

using llvm::dyn_cast;
using llvm::isa;

void FunctionReader::read_kernel(Reading& reading, const clang::FunctionDecl& kernel) {
  FunctionReader reader(reading, &kernel);
  reader.is_kernel_ = true;
  std::vector<std::string> parameters;
  for (const clang::ParmVarDecl* parameter : kernel.parameters()) {
    if (parameter->getType()->isReferenceType()) throw Refusal("it has a reference as a parameter");
    Variable& variable = reader.add_variable(parameter->getNameAsString(), parameter->getType());
    variable.is_parameter = true;
    const std::string given = "__given" + variable.name;
    parameters.push_back(variable.type + " " + given);
    reader.initialise(variable, {Op::constant, given}, reading.kernel.body.parts);
    reader.bindings_[parameter] = {variable.place()};
  }
  reading.kernel.parameters = join(parameters);
  const auto* body = dyn_cast<clang::CompoundStmt>(kernel.getBody());
  if (body == nullptr) throw Refusal("it has `try`");
  reader.read_sequence({body->body_begin(), body->body_end()}, reading.kernel.body.parts);
}

void FunctionReader::read_statement(const clang::Stmt* statement, Statements& out) {
  using namespace clang;
  const Nesting nesting(reading_.depth);
  if (statement == nullptr || isa<NullStmt>(statement)) return;
  if (const auto* expression = dyn_cast<Expr>(statement)) return read_discarded(expression, out);
  if (const auto* marked = dyn_cast<AttributedStmt>(statement))
    return read_statement(marked->getSubStmt(), out);
  if (const auto* exit = dyn_cast<ReturnStmt>(statement)) return read_return(*exit, out);
  if (isa<BreakStmt, ContinueStmt>(statement))
    return out.push_back({Kind::jump, {}, isa<BreakStmt>(statement) ? "break" : "continue"});
  if (const auto* declarations = dyn_cast<DeclStmt>(statement)) {
    for (const Decl* declaration : declarations->decls()) {
      if (const auto* variable = dyn_cast<VarDecl>(declaration)) declare(*variable, out);
    }
    return;
  }

  // The others have a scope of their own.
  Statement block, loop{.kind = Kind::loop, .parts = Statements(3)};
  const int returns_before = returns_;
  if (const auto* compound = dyn_cast<CompoundStmt>(statement)) {
    read_sequence({compound->body_begin(), compound->body_end()}, block.parts);
  } else if (const auto* branch = dyn_cast<IfStmt>(statement)) {
    read_branch(*branch, block.parts);
  } else if (const auto* choice = dyn_cast<SwitchStmt>(statement)) {
    read_switch(*choice, block.parts);
  } else if (const auto* range = dyn_cast<CXXForRangeStmt>(statement)) {
    read_range_loop(*range, block.parts);
  } else if (const auto* counted = dyn_cast<ForStmt>(statement)) {
    read_statement(counted->getInit(), block.parts);
    read_loop(counted->getConditionVariableDeclStmt(), counted->getCond(), counted->getInc(),
              counted->getBody(), loop);
  } else if (const auto* open = dyn_cast<WhileStmt>(statement)) {
    read_loop(open->getConditionVariableDeclStmt(), open->getCond(), nullptr, open->getBody(),
              loop);
  } else if (const auto* repeated = dyn_cast<DoStmt>(statement)) {
    loop.tests_last = true;
    read_loop(nullptr, repeated->getCond(), nullptr, repeated->getBody(), loop);
  } else {
    throw Refusal(isa<GotoStmt, LabelStmt>(statement) ? "it has `goto`"
                  : isa<AsmStmt>(statement)           ? "it has `asm`"
                  : isa<SwitchCase>(statement)
                      ? "it has a `case` inside another statement"
                      : std::string("it has a ") + statement->getStmtClassName());
  }
  if (!loop.code.empty()) block.parts.push_back(std::move(loop));
  if (!isa<CompoundStmt, IfStmt>(statement)) leave_if_returned(returns_before, block.parts);
  // A guard is known by standing in the kernel's own block.
  const bool is_bare = block.parts.size() == 1 && block.parts[0].kind != Kind::declaration;
  out.push_back(std::move(is_bare ? block.parts[0] : block));
}

/// What follows a return from a function that is read in runs only if that was not taken.
void FunctionReader::read_sequence(llvm::ArrayRef<clang::Stmt*> statements, Statements& out) {
  for (const int returns_before = returns_; !statements.empty();) {
    read_statement(statements.front(), out);
    statements = statements.drop_front();
    if (returns_ == returns_before || jump_depth_ > 0 || statements.empty()) continue;
    Statement rest{Kind::branch, negation(has_returned_->value()), "a return", {}, Statements(2)};
    const Nesting nesting(reading_.depth);
    read_sequence(statements, rest.parts[0].parts);
    return out.push_back(std::move(rest));
  }
}

Statement FunctionReader::read_block(const clang::Stmt* statement) {
  Statement block;
  if (const auto* compound = llvm::dyn_cast_or_null<clang::CompoundStmt>(statement)) {
    read_sequence({compound->body_begin(), compound->body_end()}, block.parts);
  } else {
    read_statement(statement, block.parts);
  }
  return block;
}

void FunctionReader::read_discarded(const clang::Expr* expression, Statements& out) {
  if (expression == nullptr) return;
  const auto* comma = dyn_cast<clang::BinaryOperator>(expression->IgnoreParens());
  if (comma != nullptr && comma->isCommaOp()) {
    const Nesting nesting(reading_.depth);
    read_discarded(comma->getLHS(), out);
    return read_discarded(comma->getRHS(), out);
  }
  Statement block;
  Expression rest = read(expression, block.parts);
  if (rest.op != Op::constant && rest.bare().op != Op::variable)
    block.parts.push_back({Kind::expression, std::move(rest)});
  const bool is_bare = block.parts.size() == 1 && block.parts[0].kind != Kind::declaration;
  if (!block.parts.empty()) out.push_back(std::move(is_bare ? block.parts[0] : block));
}

void FunctionReader::read_branch(const clang::IfStmt& branch, Statements& out) {
  if (branch.getCond() == nullptr) throw Refusal("it has `if consteval`");
  read_statement(branch.getInit(), out);
  read_statement(branch.getConditionVariableDeclStmt(), out);
  Expression condition = read(branch.getCond(), out);
  bool is_taken = false;
  if (condition.op == Op::constant &&
      branch.getCond()->EvaluateAsBooleanCondition(is_taken, function_->getASTContext()))
    return out.push_back(read_block(is_taken ? branch.getThen() : branch.getElse()));
  Statement made{Kind::branch, std::move(condition), spelling_of(branch.getCond())};
  made.parts.push_back(read_block(branch.getThen()));
  made.parts.push_back(read_block(branch.getElse()));
  out.push_back(std::move(made));
}

void FunctionReader::read_loop(const clang::Stmt* condition_variable, const clang::Expr* condition,
                               const clang::Expr* step, const clang::Stmt* body, Statement& loop) {
  Statements& before_test = loop.parts[loop.tests_last ? 2 : 0].parts;
  read_statement(condition_variable, before_test);
  loop.code =
      condition == nullptr ? Expression{Op::constant, "true"} : read(condition, before_test);
  loop.text = spelling_of(condition);
  const llvm::SaveAndRestore<int> depth(jump_depth_, jump_depth_ + 1);
  loop.parts[1] = read_block(body);
  read_discarded(step, loop.parts[2].parts);
}

/// A loop over an array counts its elements, so that the array's address is not taken.
void FunctionReader::read_range_loop(const clang::CXXForRangeStmt& loop, Statements& out) {
  using namespace clang;
  const auto variable_of = [](const DeclStmt* each) {
    return cast<VarDecl>(each->getSingleDecl());
  };
  const ASTContext& context = function_->getASTContext();
  const Expr* range = variable_of(loop.getRangeStmt())->getInit();
  if (const auto* list = dyn_cast<CXXStdInitializerListExpr>(range->IgnoreImplicit()))
    range = list->getSubExpr();
  const ConstantArrayType* array = context.getAsConstantArrayType(range->getType());
  Statement made{.kind = Kind::loop, .parts = Statements(3)};
  read_statement(loop.getInit(), out);
  if (array == nullptr) {
    for (const DeclStmt* each : {loop.getRangeStmt(), loop.getBeginStmt(), loop.getEndStmt()})
      read_statement(each, out);
    made.code = read(loop.getCond(), made.parts[0].parts);
    read_discarded(loop.getInc(), made.parts[2].parts);
  } else {
    Expression whole = settle(read(range, out), range->getType(), out);
    Variable& counter = add_variable("position", context.IntTy);
    initialise(counter, {Op::constant, "0"}, out);
    const Expression count{Op::constant, std::to_string(array->getSize().getZExtValue())};
    made.code = compose(Op::binary, "($ < $)", {counter.value(), count});
    made.code.sign = "<";
    made.parts[2].parts.push_back(
        {Kind::expression, assignment(counter.place(), "+=", {Op::constant, "1"})});
    Expression element = compose(Op::element, "$[$]", {std::move(whole), counter.value()},
                                 sort_of(array->getElementType()));
    element.is_place = true;
    element.effects = effect::faults;
    // read_pointee finds it here.
    bindings_[variable_of(loop.getBeginStmt())] = {compose(Op::absent, "", {std::move(element)})};
  }
  made.text = spelling_of(loop.getRangeInit());
  declare(*loop.getLoopVariable(), made.parts[1].parts);
  const llvm::SaveAndRestore<int> depth(jump_depth_, jump_depth_ + 1);
  made.parts[1].parts.push_back(read_block(loop.getBody()));
  out.push_back(std::move(made));
}

void FunctionReader::read_switch(const clang::SwitchStmt& choice, Statements& out) {
  read_statement(choice.getInit(), out);
  read_statement(choice.getConditionVariableDeclStmt(), out);
  Statement made{Kind::choice, read(choice.getCond(), out), {}, {}, Statements(1)};
  const auto* body = dyn_cast<clang::CompoundStmt>(choice.getBody());
  if (body == nullptr) throw Refusal("it has a switch with no braces");
  const llvm::SaveAndRestore<int> depth(jump_depth_, jump_depth_ + 1);
  Statements& parts = made.parts[0].parts;
  for (const clang::Stmt* statement : body->body()) {
    while (const auto* label = dyn_cast<clang::SwitchCase>(statement)) {
      const auto* numbered = dyn_cast<clang::CaseStmt>(label);
      if (numbered != nullptr && numbered->caseStmtIsGNURange()) throw Refusal("it has `case ...`");
      const std::string text =
          numbered == nullptr ? "default" : "case " + read_constant(*numbered->getLHS()).form;
      parts.push_back({Kind::label, {}, text + ":"});
      statement = label->getSubStmt();
    }
    read_statement(statement, parts);
  }
  out.push_back(std::move(made));
}

void FunctionReader::read_return(const clang::ReturnStmt& exit, Statements& out) {
  Statement block;
  if (result_ == nullptr) {
    read_discarded(exit.getRetValue(), out);
  } else {
    Expression value = read(exit.getRetValue(), block.parts);
    block.parts.push_back({Kind::expression, assignment(result_->place(), "=", std::move(value))});
    out.push_back(std::move(block));
  }
  if (is_kernel_) return out.push_back({Kind::leave});
  ++returns_;
  out.push_back(
      {Kind::expression, assignment(has_returned_->place(), "=", {Op::constant, "true"})});
  if (jump_depth_ > 0) out.push_back({Kind::jump, {}, "break"});
}

/// After a loop or a switch, a return from inside it goes on out of the one around it.
void FunctionReader::leave_if_returned(int returns_before, Statements& out) {
  if (returns_ == returns_before || jump_depth_ == 0) return;
  Statement branch{Kind::branch, has_returned_->value(), "a return", {}, Statements(2)};
  branch.parts[0].parts.push_back({Kind::jump, {}, "break"});
  out.push_back(std::move(branch));
}

std::string FunctionReader::spelling_of(const clang::Expr* expression) const {
  constexpr std::size_t longest = 200;
  if (expression == nullptr) return {};
  std::string text = written_text(function_->getASTContext(), expression->getSourceRange());
  // Only part of a macro makes it.
  if (const auto range = reading_.source.range_of(expression->getSourceRange());
      range && text.empty()) {
    for (std::size_t at = range->first; at <= range->last && text.size() < longest; ++at)
      text += (at == range->first ? "" : " ") + reading_.source.spelling(at);
  }
  return '`' + join(split(text.substr(0, longest), '\n'), " ") + '`';
}

}  // namespace ktune::detail::frontend::host
