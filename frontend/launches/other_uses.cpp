#include "frontend/launches/other_uses.hpp"

#include "base/text.hpp"
#include "frontend/launches/messages.hpp"
#include "frontend/launches/writes.hpp"
#include "frontend/launches/written_launch.hpp"

namespace ktune::detail::frontend {
namespace {

using clang::Stmt;

/// Whether it is a number that is worked out from its parts and from nothing else.
bool is_calculation(const Stmt& statement) {
  const auto* expression = llvm::dyn_cast<clang::Expr>(&statement);
  if (expression == nullptr || !is_number_or_dim3(expression->getType())) return false;
  if (const auto* binary = llvm::dyn_cast<clang::BinaryOperator>(expression))
    return !binary->isAssignmentOp() && !binary->isCommaOp();
  if (const auto* unary = llvm::dyn_cast<clang::UnaryOperator>(expression))
    return unary->isArithmeticOp();
  if (const auto* field = llvm::dyn_cast<clang::MemberExpr>(expression))
    return is_dim3(field->getBase()->getType());
  return llvm::isa<clang::ParenExpr, clang::CastExpr, clang::ConditionalOperator>(expression);
}

const Stmt* loop_test_of(const Stmt& statement) {
  if (const auto* loop = llvm::dyn_cast<clang::ForStmt>(&statement)) return loop->getCond();
  if (const auto* loop = llvm::dyn_cast<clang::WhileStmt>(&statement)) return loop->getCond();
  if (const auto* loop = llvm::dyn_cast<clang::DoStmt>(&statement)) return loop->getCond();
  return nullptr;
}

class OtherUseFinder {
 public:
  OtherUseFinder(const Parsed& parsed, const HostCode& host, TermReader& terms, Leaves& leaves)
      : sources_(parsed.compiler.getSourceManager()), host_(host), terms_(terms), leaves_(leaves) {}

  void run() {
    for (const clang::FunctionDecl* function : host_.functions) scan_function(*function);
    for (const clang::FunctionDecl* function : host_.functions) add_unscanned(*function);
    add_unread_lines();
  }

 private:
  /// Whether the terms see each of its calls in this source.
  bool has_plain_calls(const clang::FunctionDecl& function) const {
    const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&function);
    const auto [first, last] = host_.calls.by_callee.equal_range(function.getCanonicalDecl());
    return !identifier_of(function).empty() && (method == nullptr || !method->isVirtual()) &&
           std::none_of(first, last, [](const auto& each) { return each.second == nullptr; });
  }

  void scan_function(const clang::FunctionDecl& function) {
    const clang::Expr* result =
        is_number_or_dim3(function.getReturnType()) && has_plain_calls(function)
            ? only_result_of(&function)
            : nullptr;
    scan(result != nullptr ? result : function.getBody(), result != nullptr);
    for (const clang::ParmVarDecl* parameter : function.parameters())
      scan(parameter->getInit(), is_followed(parameter));
  }

  /// Such as the size of an array, or the argument of a template.
  void add_unscanned(const clang::FunctionDecl& function) {
    walk(function, {.statement = [this](const Stmt& statement) {
           const auto* expression = llvm::dyn_cast<clang::Expr>(&statement);
           if (expression == nullptr || !is_source(*expression)) return true;
           for (const std::size_t leaf : inputs_of(*expression)) {
             read_lines_.emplace(leaf, line_of(*expression));
             if (!scanned_.contains(expression))
               add_once(leaves_[leaf].other_uses, {line_of(*expression)});
           }
           return true;
         }});
  }

  /// A constant may be named where no expression has it, as in a type, or in code that does not
  /// compile here.
  void add_unread_lines() {
    for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      if (leaves_[leaf].kind != TermLeaf::Kind::constant) continue;
      for (const SourcePlace& line : leaves_[leaf].host_uses) {
        const SourcePlace& own = leaves_[leaf].place;
        if (!read_lines_.contains({leaf, line}) && line != SourcePlace{own.file, own.line})
          add_once(leaves_[leaf].other_uses, {line});
      }
    }
  }

  /// `is_known` says that the statement's value goes where the terms follow it, or to no harm.
  /// `whole` is the calculation that it is a part of, if any.
  void scan(const Stmt* statement, bool is_known, const clang::Expr* whole = nullptr) {
    using llvm::dyn_cast;
    if (statement == nullptr) return;
    const auto* expression = dyn_cast<clang::Expr>(statement);
    if (whole == nullptr) whole = expression;
    scanned_.insert(statement);
    if (!is_known && expression != nullptr && is_source(*expression)) note(*expression, *whole);
    if (const auto* declarations = dyn_cast<clang::DeclStmt>(statement)) {
      for (const clang::Decl* each : declarations->decls()) {
        if (const auto* variable = dyn_cast<clang::VarDecl>(each))
          scan(variable->getInit(), is_followed(variable));
        if (const auto* claim = dyn_cast<clang::StaticAssertDecl>(each))
          scan(claim->getAssertExpr(), false);
      }
    } else if (const auto [target, value] = sides_of(*statement);
               target != nullptr && sets_followed(*target)) {
      pass_over(target);
      scan(value, true);
    } else if (const auto* lambda = dyn_cast<clang::LambdaExpr>(statement)) {
      for (const clang::Expr* capture : plain_captures_of(*lambda)) pass_over(capture);
      scan(lambda->getBody(), false);
    } else if (const auto* call = dyn_cast<clang::CallExpr>(statement)) {
      scan_call(*call, is_known);
    } else {
      const bool hands_on =
          expression != nullptr && is_known &&
          !llvm::isa<clang::ArraySubscriptExpr, clang::CompoundAssignOperator>(expression) &&
          is_number_or_dim3(expression->getType());
      const bool is_outer_test = is_in_loop_test_;
      for (const Stmt* part : statement->children()) {
        // A comparison there may come out the same for each launch, and yet end the loop later.
        const bool is_part = is_calculation(*statement) &&
                             !(is_outer_test && expression->getType()->isBooleanType());
        is_in_loop_test_ = is_outer_test || part == loop_test_of(*statement);
        scan(part, hands_on, is_part ? whole : nullptr);
      }
      is_in_loop_test_ = is_outer_test;
    }
  }

  static bool sets_followed(const clang::Expr& target) {
    const auto* field = llvm::dyn_cast<clang::MemberExpr>(&target);
    const auto* use =
        llvm::dyn_cast<clang::DeclRefExpr>(field != nullptr ? field->getBase() : &target);
    return use != nullptr && is_followed(use->getDecl());
  }

  bool is_source(const clang::Expr& expression) {
    if (expression.isValueDependent() || !is_number_or_dim3(expression.getType())) return false;
    const auto* call = llvm::dyn_cast<clang::CallExpr>(&expression);
    const clang::FunctionDecl* callee = call == nullptr ? nullptr : call->getDirectCallee();
    return llvm::isa<clang::DeclRefExpr>(expression) || leaves_.of_macro(expression) ||
           (callee != nullptr && is_users(*callee) && only_result_of(callee) != nullptr);
  }

  std::set<std::size_t> inputs_of(const clang::Expr& expression) {
    std::set<std::size_t> inputs;
    terms_.add_inputs(expression, inputs);
    return inputs;
  }

  SourcePlace line_of(const clang::Expr& expression) const {
    SourcePlace place = source_place(sources_, expression.getBeginLoc());
    place.column = 0;
    return place;
  }

  void note(const clang::Expr& source, const clang::Expr& whole) {
    if (!is_dim3(whole.getType())) return note(source, terms_.number(whole));
    for (unsigned axis = 0; axis < 3; ++axis) note(source, terms_.extent(whole, axis));
  }

  void note(const clang::Expr& source, const Term& term) {
    std::set<std::size_t> shown;
    terms_.add_inputs(term, shown);
    for (const std::size_t leaf : inputs_of(source)) {
      // Of a dim3, only another axis may be used.
      const bool is_told = shown.contains(leaf) || is_dim3(source.getType());
      add_once(leaves_[leaf].other_uses,
               {line_of(source), is_told ? std::optional(term) : std::nullopt});
    }
  }

  void pass_over(const Stmt* statement) {
    if (statement == nullptr) return;
    scanned_.insert(statement);
    if (const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(statement);
        name != nullptr && name->getDecl()->hasAttr<clang::CUDAGlobalAttr>()) {
      for (const clang::TemplateArgumentLoc& argument : name->template_arguments()) {
        if (argument.getArgument().getKind() == clang::TemplateArgument::Expression)
          pass_over(argument.getSourceExpression());
      }
    }
    for (const Stmt* part : statement->children()) pass_over(part);
  }

  /// Anything else that is printed may be a result.
  bool tells_of_launch(const clang::Expr& printed) {
    if (!is_number_or_dim3(printed.getType()) || printed.isValueDependent()) return false;
    std::set<std::size_t> inputs;
    terms_.add_inputs(terms_.number(printed), inputs);
    return std::ranges::all_of(inputs, [this](std::size_t leaf) {
      return leaves_[leaf].kind != TermLeaf::Kind::unknown || host_.launch_inputs.contains(leaf);
    });
  }

  void scan_call(const clang::CallExpr& call, bool is_known) {
    const clang::FunctionDecl* callee = call.getDirectCallee();
    const std::string_view name =
        callee == nullptr || is_users(*callee) ? "" : identifier_of(*callee);
    if (as_launch(call) || name.ends_with("FuncSetAttribute") ||
        name.ends_with("FuncSetCacheConfig"))
      return pass_over(&call);
    const bool is_arithmetic =
        name.starts_with("ceil") || name.starts_with("floor") || name == "min" || name == "max";
    const bool prints = is_message(call);
    scan(call.getCallee(), false);
    for (unsigned i = 0; i < call.getNumArgs(); ++i)
      scan(call.getArg(i), is_followed(call, i) || (is_arithmetic && is_known) ||
                               (prints && tells_of_launch(*call.getArg(i))));
  }

  const clang::SourceManager& sources_;
  const HostCode& host_;
  TermReader& terms_;
  Leaves& leaves_;
  bool is_in_loop_test_ = false;
  std::set<const Stmt*> scanned_;
  std::set<std::pair<std::size_t, SourcePlace>> read_lines_;  ///< With a leaf that they name.
};

}  // namespace

void find_other_uses(const Parsed& parsed, const HostCode& host, TermReader& terms,
                     Leaves& leaves) {
  OtherUseFinder(parsed, host, terms, leaves).run();
}

}  // namespace ktune::detail::frontend
