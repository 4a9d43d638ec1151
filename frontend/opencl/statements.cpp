// Statements, and the variables of functions.

#include <fmt/core.h>

#include <utility>

#include "frontend/opencl/translator.hpp"

namespace ktune::detail::frontend::opencl {
namespace {

/// Whether control can come into the statement from outside it. An enclosing switch can reach its
/// cases only if `counts_cases`.
bool has_entry(const clang::Stmt* statement, bool counts_cases = true) {
  if (statement == nullptr || llvm::isa<clang::Expr>(statement)) return false;
  if (llvm::isa<clang::LabelStmt>(statement)) return true;
  if (counts_cases && llvm::isa<clang::SwitchCase>(statement)) return true;
  return std::ranges::any_of(statement->children(), [&](const clang::Stmt* child) {
    return has_entry(child, counts_cases && !llvm::isa<clang::SwitchStmt>(statement));
  });
}

/// Whether it has a return, a goto, or a break or continue that belongs to something around it.
bool may_leave(const clang::Stmt* statement, bool can_break = false, bool can_continue = false) {
  if (statement == nullptr) return false;
  if (llvm::isa<clang::ReturnStmt, clang::GotoStmt>(statement)) return true;
  if (llvm::isa<clang::BreakStmt>(statement)) return !can_break;
  if (llvm::isa<clang::ContinueStmt>(statement)) return !can_continue;
  const bool is_loop = llvm::isa<clang::ForStmt, clang::WhileStmt, clang::DoStmt>(statement);
  return std::ranges::any_of(statement->children(), [&](const clang::Stmt* child) {
    return may_leave(child, can_break || is_loop || llvm::isa<clang::SwitchStmt>(statement),
                     can_continue || is_loop);
  });
}

/// The statement after a label, or null if this is no label.
const clang::Stmt* labelled_by(const clang::Stmt& statement) {
  if (const auto* label = llvm::dyn_cast<clang::LabelStmt>(&statement)) return label->getSubStmt();
  const auto* label = llvm::dyn_cast<clang::SwitchCase>(&statement);
  return label == nullptr ? nullptr : label->getSubStmt();
}

/// C, unlike C++, lets a loop's body declare one of the loop's own names again.
bool redeclares(const clang::Stmt& body, const clang::DeclStmt& loop_variables) {
  Words names;
  const auto is_repeated = [&](const clang::Decl* declaration) {
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration);
    return variable != nullptr && !names.insert(local_name(*variable)).second;
  };
  std::ranges::for_each(loop_variables.decls(), is_repeated);
  return std::ranges::any_of(body.children(), [&](const clang::Stmt* child) {
    const auto* declared = llvm::dyn_cast_or_null<clang::DeclStmt>(child);
    return declared != nullptr && std::ranges::any_of(declared->decls(), is_repeated);
  });
}

/// Null for what is printed at the top level, if anything uses it.
const clang::VarDecl* as_local_variable(const clang::Decl* declaration) {
  const auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration);
  if (variable == nullptr) return nullptr;
  const clang::LangAS space = variable->getType().getAddressSpace();
  const bool is_local = space == clang::LangAS::opencl_local ||
                        (variable->hasLocalStorage() && space != clang::LangAS::opencl_constant);
  return is_local ? variable : nullptr;
}

}  // namespace

// The result may be several statements.
std::string Translator::statement(const clang::Stmt& statement, bool is_jumped_past) {
  // Generated code has long runs of labels, so they are not followed by recursion.
  std::string labels;
  const clang::Stmt* rest = &statement;
  for (; labelled_by(*rest) != nullptr; rest = labelled_by(*rest))
    labels += mark(rest->getBeginLoc()) + ' ' + label(*rest) + ':';
  std::string outer = std::exchange(temporaries_, {});
  place_ = rest->getBeginLoc();
  const auto* declared = llvm::dyn_cast<clang::DeclStmt>(rest);
  const std::string text =
      declared != nullptr ? declarations(*declared, is_jumped_past) : bare_statement(*rest, "");
  return labels + (labels.empty() || declared == nullptr ? "" : ";") + mark(rest->getBeginLoc()) +
         std::exchange(temporaries_, std::move(outer)) + ' ' + text;
}

std::string Translator::label(const clang::Stmt& statement) {
  if (const auto* named = llvm::dyn_cast<clang::LabelStmt>(&statement))
    return local_name(*named->getDecl());
  const auto* choice = llvm::dyn_cast<clang::CaseStmt>(&statement);
  if (choice == nullptr) return "default";
  place_ = choice->getBeginLoc();
  const QualType type = choice->getLHS()->getType();
  llvm::APSInt value = choice->getLHS()->EvaluateKnownConstInt(context_);
  std::string text = "case " + integer(value, type);
  if (choice->getRHS() == nullptr) return text;
  // NVRTC has no ranges.
  constexpr int most_values = 4096;
  const llvm::APSInt last = choice->getRHS()->EvaluateKnownConstInt(context_);
  if (last < value || (last - value).uge(most_values))
    refuse(fmt::format("a case with no values or with more than {}", most_values));
  while (value < last) text += ": case " + integer(++value, type);
  return text;
}

// NVRTC has none, so it becomes a lambda.
std::string Translator::statement_expression(const clang::StmtExpr& expression) {
  const clang::CompoundStmt& block = *expression.getSubStmt();
  if (may_leave(&block)) refuse("a statement expression with a jump that may leave it");
  const bool has_value = !expression.getType()->isVoidType();
  const auto* result = has_value ? llvm::dyn_cast<Expr>(block.body_back()) : nullptr;
  if (has_value && result == nullptr) refuse("a statement expression that ends in this way");
  std::string text;
  for (const clang::Stmt* item : block.body()) {
    if (item != result) text += statement(*item);
  }
  if (!has_value) return "([&] {" + text + " }())";
  const std::string value = exact(*result);
  return fmt::format("([&] {{{} return {}; }}())", text, value);
}

std::string Translator::bare_statement(const clang::Stmt& statement, const std::string& pragma) {
  using llvm::dyn_cast;
  if (const auto* value = dyn_cast<Expr>(&statement)) return expression(*value) + ';';
  if (llvm::isa<clang::CompoundStmt>(statement)) return braced(statement);
  if (const auto* branch = dyn_cast<clang::IfStmt>(&statement)) return if_chain(*branch);
  if (const auto* loop = dyn_cast<clang::ForStmt>(&statement)) return for_loop(*loop, pragma);
  if (const auto* loop = dyn_cast<clang::WhileStmt>(&statement)) {
    const std::string condition = expression(*loop->getCond());
    return fmt::format("{}while ({}) {}", pragma, condition, braced(*loop->getBody()));
  }
  if (const auto* loop = dyn_cast<clang::DoStmt>(&statement)) {
    const std::string body = braced(*loop->getBody());
    return fmt::format("{}do {} while ({});", pragma, body, expression(*loop->getCond()));
  }
  if (const auto* choice = dyn_cast<clang::SwitchStmt>(&statement)) {
    const std::string value = exact(*choice->getCond());
    return fmt::format("switch ({}) {}", value, braced(*choice->getBody()));
  }
  if (const auto* exit = dyn_cast<clang::ReturnStmt>(&statement)) return return_statement(*exit);
  if (const auto* jump = dyn_cast<clang::GotoStmt>(&statement))
    return "goto " + local_name(*jump->getLabel()) + ';';
  if (const auto* hinted = dyn_cast<clang::AttributedStmt>(&statement)) {
    const std::string own = unroll_pragma(*hinted);
    return bare_statement(*hinted->getSubStmt(), own.empty() ? pragma : own);
  }
  if (llvm::isa<clang::BreakStmt>(statement)) return "break;";
  if (llvm::isa<clang::ContinueStmt>(statement)) return "continue;";
  if (llvm::isa<clang::NullStmt>(statement)) return ";";
  refuse(llvm::isa<clang::AsmStmt>(statement) ? "assembly" : "this statement");
}

std::string Translator::braced(const clang::Stmt& body) {
  const auto* block = llvm::dyn_cast<clang::CompoundStmt>(&body);
  return '{' + (block != nullptr ? block_items(*block) : statement(body)) + " }";
}

std::string Translator::block_items(const clang::CompoundStmt& block) {
  const auto last_entry = std::find_if(block.body_rbegin(), block.body_rend(),
                                       [](const clang::Stmt* item) { return has_entry(item); });
  std::string text;
  for (const auto* item = block.body_begin(); item != block.body_end(); ++item)
    text += statement(**item, item + 1 < last_entry.base());
  return text;
}

// A long run of "else if" must not become nested braces, of which compilers take only so many.
std::string Translator::if_chain(const clang::IfStmt& first) {
  std::string text;
  for (const clang::IfStmt* branch = &first;;) {
    text += "if (" + expression(*branch->getCond()) + ") ";
    text += braced(*branch->getThen());
    const clang::Stmt* other = branch->getElse();
    if (other == nullptr) return text;
    text += mark(branch->getElseLoc()) + " else ";
    branch = llvm::dyn_cast<clang::IfStmt>(other);
    if (branch == nullptr) return text + braced(*other);
  }
}

std::string Translator::for_loop(const clang::ForStmt& loop, const std::string& pragma) {
  const auto optional = [&](const clang::Stmt* part) {
    return part == nullptr ? "" : expression(*llvm::cast<Expr>(part));
  };
  const auto* declared = llvm::dyn_cast_or_null<clang::DeclStmt>(loop.getInit());
  std::string start = declared != nullptr ? declarations(*declared, has_entry(loop.getBody()))
                                          : optional(loop.getInit()) + ';';
  // Anything but one declaration goes before the loop, in a block with it.
  std::string before;
  if (declared != nullptr && std::ranges::count(start, ';') != 1)
    before = std::exchange(start, ";");
  start += ' ' + optional(loop.getCond()) + "; ";
  start += optional(loop.getInc());
  std::string body = braced(*loop.getBody());
  if (declared != nullptr && redeclares(*loop.getBody(), *declared)) body = '{' + body + '}';
  const std::string text = fmt::format("{}for ({}) {}", pragma, start, body);
  return before.empty() ? text : "{ " + before + ' ' + text + " }";
}

std::string Translator::return_statement(const clang::ReturnStmt& statement) {
  const Expr* value = statement.getRetValue();
  if (value == nullptr) return returns_value_ ? "return {};" : "return;";
  return returns_value_ ? "return " + expression(*value) + ';'
                        : "{ " + expression(*value) + "; return; }";
}

std::string Translator::unroll_pragma(const clang::AttributedStmt& statement) const {
  for (const clang::Attr* attribute : statement.getAttrs()) {
    std::optional<unsigned> count;  // 0 for all.
    if (const auto* hint = llvm::dyn_cast<clang::OpenCLUnrollHintAttr>(attribute))
      count = hint->getUnrollHint();
    if (const auto* hint = llvm::dyn_cast<clang::LoopHintAttr>(attribute)) {
      if (hint->getOption() == clang::LoopHintAttr::UnrollCount)
        count = count_of(hint->getValue(), context_);
      if (hint->getOption() == clang::LoopHintAttr::Unroll)
        count = hint->getState() == clang::LoopHintAttr::Disable ? 1 : 0;
    }
    if (!count) continue;
    return fmt::format("\n#pragma unroll{}\n{}", *count == 0 ? "" : fmt::format(" {}", *count),
                       mark(statement.getSubStmt()->getBeginLoc()));
  }
  return {};
}

// C++ lets no jump pass an initializer, so there it becomes an assignment.
std::string Translator::declarations(const clang::DeclStmt& statement, bool is_jumped_past) {
  std::string text;
  std::string open;  // The specifiers of the declaration that the text ends in.
  for (const clang::Decl* declaration : statement.decls()) {
    const clang::VarDecl* variable = as_local_variable(declaration);
    if (variable == nullptr) continue;
    place_ = variable->getLocation();
    if (variable->hasAttr<clang::CleanupAttr>()) refuse("the attribute cleanup");
    const QualType type = variable->getType();
    const Expr* value = variable->getInit();
    const std::string name = local_name(*variable);
    Declared declared = declare(value == nullptr || is_jumped_past ? writable(type) : type, name);
    if (type.getAddressSpace() == clang::LangAS::opencl_local)
      declared.specifiers.insert(0, "__shared__ ");
    text +=
        open == declared.specifiers ? ", " : (open.empty() ? "" : "; ") + declared.specifiers + ' ';
    text += declared.declarator + alignment_of(*variable);
    open = declared.specifiers;
    if (value == nullptr) continue;
    if (!is_jumped_past) {
      text += " = " + initializer(*value);
      continue;
    }
    text +=
        fmt::format("; {} = {}; ",
                    type->isArrayType() ? fmt::format("*({}*)&{}", boxed_type(type), name) : name,
                    whole_value(*value, type));
    open.clear();
  }
  return open.empty() && !text.empty() ? text : text + ';';
}

}  // namespace ktune::detail::frontend::opencl
