// The part of Interpreter that runs statements.

#include <llvm/Support/SaveAndRestore.h>

#include "base/text.hpp"
#include "frontend/flow/interpreter.hpp"

namespace ktune::detail::frontend {
namespace {

using llvm::dyn_cast;

constexpr int most_runs = 8;

/// Instructions that count on some number of threads.
constexpr std::string_view counting_instructions[] = {
    "wgmma", "tcgen05", "setmaxnreg", "bar.arrive", "barrier.arrive", "mbarrier.arrive"};

bool has_part(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace

Interpreter::Interpreter(const Parsed& parsed, Flow& flow, LoopChanges& loop_changes)
    : parsed_(parsed),
      context_(parsed.compiler.getASTContext()),
      flow_(flow),
      symbols_(flow.symbols),
      loop_changes_(loop_changes) {}

void Interpreter::declare(const clang::VarDecl& declared) {
  if (!declared.hasLocalStorage() || declared.hasAttr<clang::CUDASharedAttr>() ||
      declared.getType().getAddressSpace() == clang::LangAS::opencl_local)
    return;
  if (const auto* sized = context_.getAsVariableArrayType(declared.getType()))
    use(Parameter::steers, value_of(sized->getSizeExpr()));
  keep(&declared, evaluate(declared.getInit()));
  if (const auto* whole = dyn_cast<clang::DecompositionDecl>(&declared)) {
    for (const clang::BindingDecl* part : whole->bindings()) {
      if (const clang::VarDecl* holder = part->getHoldingVar()) declare(*holder);
    }
  }
}

void Interpreter::jump(const Stmt& statement) {
  Frame& frame = frames_.back();
  const bool continues = llvm::isa<clang::ContinueStmt>(statement);
  for (const Exits& exits : frame.exits) {
    if (!exits.is_endless || continues) continue;
    for (const int guard : state_.guards) {
      for (const Parameter::Use kind : {Parameter::steers, Parameter::is_ordered})
        flow_.used[kind] |= flow_.guards[guard].taint;
    }
  }
  if (const auto* result = dyn_cast<clang::ReturnStmt>(&statement)) {
    // The result is kept as a variable would be, so that it is joined as one is.
    if (result->getRetValue() != nullptr) keep(frame.function, evaluate(result->getRetValue()));
    join(frame.returned, state_);
  } else if (const auto* go = dyn_cast<clang::GotoStmt>(&statement)) {
    const auto [target, is_new] = frame.jumps.try_emplace(go->getLabel(), state_);
    // A label that was passed already makes a loop, of which nothing is known.
    flow_.is_partial = flow_.is_partial || !target->second.is_reached;
    if (!is_new) join(target->second, state_);
  } else {
    Exits* innermost = nullptr;
    for (Exits& each : frame.exits) {
      if (each.is_loop || !continues) innermost = &each;
    }
    if (innermost != nullptr) join(continues ? innermost->continued : innermost->broken, state_);
  }
  state_.is_reached = false;
}

void Interpreter::choose_case(const clang::SwitchStmt& choice) {
  execute(choice.getInit());
  execute(choice.getConditionVariableDeclStmt());
  add_guard({.taint = taint_of(evaluate(choice.getCond()))});
  Exits& exits = frames_.back().exits.emplace_back(Exits{state_, false});
  execute(choice.getBody());
  join(state_, exits.broken);
  join(state_, exits.entry);
  frames_.back().exits.pop_back();
}

void Interpreter::assemble(const clang::GCCAsmStmt& assembly) {
  const std::string text = assembly_text(assembly.getAsmString());
  const std::size_t barrier = std::min(text.find("bar.sync"), text.find("barrier.sync"));
  if (barrier != std::string::npos && text.find(',', barrier) < text.find(';', barrier))
    flow_.fixed_by = "a named barrier";
  for (const std::string_view instruction : counting_instructions) {
    if (has_part(text, instruction) && (flow_.fixed_by.empty() || instruction != "wgmma"))
      flow_.fixed_by = instruction;
  }
  flow_.shuffles = flow_.shuffles || has_part(text, "shfl") || has_part(text, "mma");
  flow_.hides_threads =
      flow_.hides_threads || has_part(text, "%laneid") || has_part(text, "%warpid");
  flow_.is_partial = flow_.is_partial || has_part(text, "%tid") || has_part(text, "%ctaid");
  std::vector<Symbolic> inputs;
  inputs.reserve(assembly.getNumInputs() + assembly.getNumOutputs());
  for (unsigned i = 0; i < assembly.getNumInputs(); ++i) {
    const Expr* input = assembly.getInputExpr(i);
    inputs.push_back(value_of(input));
    if (inputs.back().objects.empty()) {
      escape(inputs.back());
      continue;
    }
    if (!trim(text).starts_with("ld.")) escape(inputs.back());
    inputs.back() = load(inputs.back(), input->getType()->getPointeeType());
  }
  for (unsigned i = 0; i < assembly.getNumOutputs(); ++i) {
    if (assembly.isOutputPlusConstraint(i)) inputs.push_back(value_of(assembly.getOutputExpr(i)));
  }
  const Symbolic result = blend(inputs);
  for (const Expr* output : assembly.outputs()) store(evaluate(output), output->getType(), result);
}

void Interpreter::execute(const Stmt* statement) {
  using namespace clang;
  if (statement == nullptr || !spend()) return;
  const llvm::SaveAndRestore<int> deeper(nesting_, nesting_ + 1);
  if (const auto* label = dyn_cast<SwitchCase>(statement)) {
    if (!frames_.back().exits.empty()) join(state_, frames_.back().exits.back().entry);
    return execute(label->getSubStmt());
  }
  if (const auto* label = dyn_cast<LabelStmt>(statement)) {
    State& jumped = frames_.back()
                        .jumps.try_emplace(label->getDecl(), State{.is_reached = false})
                        .first->second;
    join(state_, jumped);
    jumped.is_reached = false;
    return execute(label->getSubStmt());
  }
  if (!state_.is_reached && !isa<CompoundStmt>(statement)) return;
  if (const auto* expression = dyn_cast<Expr>(statement)) {
    evaluate(expression);
  } else if (const auto* declarations = dyn_cast<DeclStmt>(statement)) {
    for (const Decl* each : declarations->decls()) {
      if (const auto* declared = dyn_cast<VarDecl>(each)) declare(*declared);
    }
  } else if (const auto* test = dyn_cast<IfStmt>(statement)) {
    execute(test->getInit());
    execute(test->getConditionVariableDeclStmt());
    branch(
        condition_of(test->getCond()), [&] { return execute(test->getThen()), Symbolic(); },
        [&] { return execute(test->getElse()), Symbolic(); });
  } else if (const auto* counted = dyn_cast<ForStmt>(statement)) {
    execute(counted->getInit());
    execute(counted->getConditionVariableDeclStmt());
    loop(counted->getCond(), {counted->getBody()}, counted->getInc(), true);
  } else if (const auto* tested = dyn_cast<WhileStmt>(statement)) {
    execute(tested->getConditionVariableDeclStmt());
    loop(tested->getCond(), {tested->getBody()}, nullptr, true);
  } else if (const auto* repeated = dyn_cast<DoStmt>(statement)) {
    loop(repeated->getCond(), {repeated->getBody()}, nullptr, false);
  } else if (const auto* range = dyn_cast<CXXForRangeStmt>(statement)) {
    for (const Stmt* start : std::initializer_list<const Stmt*>{
             range->getInit(), range->getRangeStmt(), range->getBeginStmt(), range->getEndStmt()})
      execute(start);
    loop(range->getCond(), {range->getLoopVarStmt(), range->getBody()}, range->getInc(), true);
  } else if (const auto* choice = dyn_cast<SwitchStmt>(statement)) {
    choose_case(*choice);
  } else if (isa<ReturnStmt, BreakStmt, ContinueStmt, GotoStmt>(statement)) {
    jump(*statement);
  } else if (const auto* assembly = dyn_cast<GCCAsmStmt>(statement)) {
    assemble(*assembly);
  } else {
    flow_.is_partial = flow_.is_partial || !isa<CompoundStmt, NullStmt, AttributedStmt>(statement);
    for (const Stmt* child : statement->children()) execute(child);
  }
}

Flow follow_flow(const Parsed& parsed, const clang::FunctionDecl& kernel) {
  LoopChanges loop_changes;
  for (int runs = 1;; ++runs) {
    const LoopChanges before = loop_changes;
    Flow flow;
    Interpreter(parsed, flow, loop_changes).run(kernel);
    flow.is_partial = flow.is_partial || (loop_changes != before && runs == most_runs);
    if (loop_changes == before || flow.is_partial) return flow;
  }
}

}  // namespace ktune::detail::frontend
