#include "frontend/launches/terms.hpp"

#include "base/text.hpp"
#include "frontend/launches/writes.hpp"

namespace ktune::detail::frontend {
namespace {

using clang::Expr;

constexpr std::array<std::string_view, 3> extent_fields{"x", "y", "z"};
constexpr int deepest_followed_call = 8;
constexpr std::size_t largest_term = 256;

/// What the expression merely hands on, or null.
const Expr* passed_on(const Expr& expression) {
  using llvm::dyn_cast;
  if (const auto* inner = dyn_cast<clang::ParenExpr>(&expression)) return inner->getSubExpr();
  if (const auto* inner = dyn_cast<clang::FullExpr>(&expression)) return inner->getSubExpr();
  if (const auto* inner = dyn_cast<clang::CXXDefaultArgExpr>(&expression)) return inner->getExpr();
  if (const auto* inner = dyn_cast<clang::MaterializeTemporaryExpr>(&expression))
    return inner->getSubExpr();
  if (const auto* list = dyn_cast<clang::InitListExpr>(&expression);
      list != nullptr && list->getNumInits() == 1)
    return list->getInit(0);
  if (const auto* made = dyn_cast<clang::CXXConstructExpr>(&expression);
      made != nullptr && made->getConstructor()->isCopyOrMoveConstructor())
    return made->getArg(0);
  const auto* cast = dyn_cast<clang::CastExpr>(&expression);
  return cast == nullptr || cast->getCastKind() == clang::CK_FloatingToIntegral ||
                 cast->getCastKind() == clang::CK_IntegralToBoolean
             ? nullptr
             : cast->getSubExpr();
}

std::string_view operator_text(const clang::BinaryOperator& operation) {
  if (operation.isAssignmentOp() || operation.isCommaOp() || operation.isPtrMemOp()) return {};
  if (operation.getOpcode() == clang::BO_Div)
    return operation.getType()->isIntegerType() ? "//" : "/";
  if (operation.isLogicalOp()) return operation.getOpcode() == clang::BO_LAnd ? "and" : "or";
  return operation.getOpcodeStr();
}

/// Whether nothing is written for the value of a dim3.
bool is_left_open(const Expr& initializer) {
  const auto* made = llvm::dyn_cast<clang::CXXConstructExpr>(initializer.IgnoreImplicit());
  return made != nullptr && (made->getNumArgs() == 0 || made->getArg(0)->isDefaultArgument());
}

std::size_t size_of_term(const Term& term) {
  std::size_t size = 1;
  for (const Term& operand : term.operands) size += size_of_term(operand);
  return size;
}

}  // namespace

bool is_dim3(clang::QualType type) {
  const clang::CXXRecordDecl* record = type.getNonReferenceType()->getAsCXXRecordDecl();
  return record != nullptr &&
         (identifier_of(*record) == "dim3" || identifier_of(*record) == "__ktune_extent");
}

bool is_number_or_dim3(clang::QualType type) {
  return !type.isNull() && !type->isReferenceType() && (type->isArithmeticType() || is_dim3(type));
}

bool is_followed(const clang::Decl* declaration) {
  const auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration);
  if (variable == nullptr || !variable->hasLocalStorage()) return false;
  const clang::QualType referred = variable->getType().getNonReferenceType();
  return is_number_or_dim3(referred.isConstQualified() ? referred : variable->getType());
}

bool is_followed(const clang::CallExpr& call, unsigned argument) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  if (callee == nullptr || !is_users(*callee) || llvm::isa<clang::CXXOperatorCallExpr>(call))
    return false;
  const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(callee);
  const clang::FunctionDecl* own = callee->getDefinition();
  return own != nullptr && (method == nullptr || !method->isVirtual()) &&
         argument < own->getNumParams() && is_followed(own->getParamDecl(argument));
}

const Expr* only_result_of(const clang::FunctionDecl* function) {
  const auto* body = function == nullptr
                         ? nullptr
                         : llvm::dyn_cast_or_null<clang::CompoundStmt>(function->getBody());
  const auto* result = body == nullptr || body->size() != 1
                           ? nullptr
                           : llvm::dyn_cast<clang::ReturnStmt>(body->body_front());
  return result == nullptr ? nullptr : result->getRetValue();
}

Term TermReader::number(const Expr& expression) { return read(expression, {}); }

Term TermReader::extent(const Expr& expression, unsigned axis) {
  return read(expression, {extent_fields[axis], axis});
}

Term TermReader::read(const Expr& expression, const Part& part) {
  using llvm::dyn_cast;
  if (expression.containsErrors() || expression.isTypeDependent()) return opaque(expression, part);
  if (const auto macro = leaves_.of_macro(expression)) return Term::leaf(*macro);
  if (const Expr* inner = passed_on(expression)) return read(*inner, part);
  if (const auto* use = dyn_cast<clang::DeclRefExpr>(&expression))
    return variable(*use->getDecl(), part);
  if (!part.field.empty()) {
    const auto* made = dyn_cast<clang::CXXConstructExpr>(&expression);
    if (made == nullptr || !is_dim3(made->getType()) || made->getNumArgs() == 0)
      return opaque(expression, part);
    if (made->getArg(0)->getType()->isRecordType()) return read(*made->getArg(0), part);
    return part.axis < made->getNumArgs() ? number(*made->getArg(part.axis)) : Term::number(1);
  }
  if (const auto* member = dyn_cast<clang::MemberExpr>(&expression)) {
    const std::string_view field = identifier_of(*member->getMemberDecl());
    const auto axis =
        static_cast<unsigned>(std::ranges::find(extent_fields, field) - extent_fields.begin());
    const auto* holder = dyn_cast<clang::DeclRefExpr>(member->getBase()->IgnoreParenImpCasts());
    if (llvm::isa<clang::VarDecl>(member->getMemberDecl()))
      return variable(*member->getMemberDecl(), {});
    if (axis < 3 && is_dim3(member->getBase()->getType())) return extent(*member->getBase(), axis);
    // In another function, `this` may be another object.
    const auto own = calls_.functions_of_this.find(member->getBase()->IgnoreImpCasts());
    if (holder != nullptr || own != calls_.functions_of_this.end()) {
      return Term::leaf(
          leaves_.unknown(holder != nullptr ? holder->getDecl() : own->second, std::string(field),
                          written_text(context_, member->getSourceRange()), member->getBeginLoc()));
    }
  }
  if (const auto* literal = dyn_cast<clang::IntegerLiteral>(&expression)) {
    if (const auto leaf = leaves_.of_literal(*literal)) return Term::leaf(*leaf);
  }
  if (const auto* real = dyn_cast<clang::FloatingLiteral>(&expression);
      real != nullptr && real->getValue().isInteger())
    return Term::number(static_cast<std::int64_t>(real->getValueAsApproximateDouble()));
  if (const auto* given = dyn_cast<clang::SubstNonTypeTemplateParmExpr>(&expression)) {
    const clang::NonTypeTemplateParmDecl& parameter = *given->getParameter();
    const std::optional<std::int64_t> value = constant_value_of(expression, context_);
    const std::size_t leaf =
        leaves_.unknown(&parameter, std::to_string(value.value_or(0)),
                        std::string(identifier_of(parameter)), parameter.getLocation());
    leaves_[leaf].value = value;
    return Term::leaf(leaf);
  }
  if (std::optional<Term> term = arithmetic(expression);
      term && size_of_term(*term) <= largest_term)
    return std::move(*term);
  const std::optional<std::int64_t> value = constant_value_of(expression, context_);
  return value ? Term::number(*value) : opaque(expression, part);
}

std::optional<Term> TermReader::arithmetic(const Expr& expression) {
  using llvm::dyn_cast;
  if (const auto* cast = dyn_cast<clang::CastExpr>(&expression))
    return Term::of(cast->getCastKind() == clang::CK_IntegralToBoolean ? "bool" : "int",
                    {number(*cast->getSubExpr())});
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(&expression))
    return Term::of("if", {number(*choice->getCond()), number(*choice->getTrueExpr()),
                           number(*choice->getFalseExpr())});
  if (const auto* called = dyn_cast<clang::CallExpr>(&expression)) return call(*called);
  if (const auto* unary = dyn_cast<clang::UnaryOperator>(&expression)) {
    if (unary->getOpcode() == clang::UO_LNot)
      return Term::of("not", {number(*unary->getSubExpr())});
    if (unary->getOpcode() == clang::UO_Minus)
      return Term::of("-", {Term::number(0), number(*unary->getSubExpr())});
    if (unary->getOpcode() == clang::UO_Not)
      return Term::of("-", {Term::number(-1), number(*unary->getSubExpr())});
  }
  const auto* binary = dyn_cast<clang::BinaryOperator>(&expression);
  if (binary == nullptr || operator_text(*binary).empty() ||
      !binary->getLHS()->getType()->isArithmeticType())
    return std::nullopt;
  return Term::of(std::string(operator_text(*binary)),
                  {number(*binary->getLHS()), number(*binary->getRHS())});
}

std::optional<Term> TermReader::call(const clang::CallExpr& call) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  if (callee == nullptr || llvm::isa<clang::CXXMethodDecl>(callee) ||
      depth_ == deepest_followed_call)
    return std::nullopt;
  std::vector<Term> given;
  for (const Expr* argument : call.arguments()) given.push_back(number(*argument));
  if (!is_users(*callee)) {
    std::string_view name = identifier_of(*callee);
    if (name.ends_with('f')) name.remove_suffix(1);
    if ((given.size() == 1 && (name == "ceil" || name == "floor")) ||
        (given.size() == 2 && (name == "min" || name == "max")))
      return Term::of(std::string(name), std::move(given));
  }
  const clang::FunctionDecl* defined = callee->getDefinition();
  const Expr* result = only_result_of(defined);
  if (result == nullptr || defined->getNumParams() != given.size()) return std::nullopt;
  const auto outer = arguments_;
  for (unsigned i = 0; i < given.size(); ++i) arguments_[defined->getParamDecl(i)] = given[i];
  ++depth_;
  Term term = number(*result);
  --depth_;
  arguments_ = outer;
  return has_nameless_unknown(term) ? std::nullopt : std::optional(std::move(term));
}

std::vector<const Expr*> TermReader::sources_of(const clang::VarDecl& variable,
                                                const Part& part) const {
  const Writes writes = writes_to(variable);
  std::vector<const Expr*> sources;
  if (writes.has_others) sources.push_back(nullptr);
  for (const Writes::Assignment& each : writes.assignments) {
    if (each.field.empty() || each.field == part.field) sources.push_back(each.value);
  }
  if (const auto* parameter = llvm::dyn_cast<clang::ParmVarDecl>(&variable)) {
    const auto* function = llvm::dyn_cast<clang::FunctionDecl>(parameter->getDeclContext());
    const auto [first, last] =
        calls_.by_callee.equal_range(function == nullptr ? nullptr : function->getCanonicalDecl());
    const bool has_other_callers = function != nullptr && !calls_.has_main &&
                                   function->isExternallyVisible() && !function->isInlined() &&
                                   !function->isTemplateInstantiation();
    if (first == last || !sources.empty() || has_other_callers) sources.push_back(nullptr);
    for (auto each = first; each != last; ++each) {
      const unsigned index = parameter->getFunctionScopeIndex();
      sources.push_back(each->second != nullptr && index < each->second->getNumArgs()
                            ? each->second->getArg(index)
                            : nullptr);
    }
  } else if (const Expr* first = variable.getAnyInitializer();
             first != nullptr && (sources.empty() || !is_left_open(*first))) {
    sources.push_back(first);
  }
  return sources;
}

Term TermReader::variable(const clang::ValueDecl& declaration, const Part& part) {
  if (const auto given = arguments_.find(&declaration);
      given != arguments_.end() && part.field.empty())
    return given->second;
  if (const auto constant = leaves_.of_constant(declaration)) return Term::leaf(*constant);
  if (const auto* enumerator = llvm::dyn_cast<clang::EnumConstantDecl>(&declaration))
    return enumerator->getInitExpr() != nullptr
               ? number(*enumerator->getInitExpr())
               : Term::number(enumerator->getInitVal().getExtValue());
  const std::string name = std::string(identifier_of(declaration)) +
                           (part.field.empty() ? "" : '.' + std::string(part.field));
  const auto as_unknown = [&] {
    return leaves_.unknown(declaration.getCanonicalDecl(), std::string(part.field), name,
                           declaration.getLocation());
  };
  const auto* own = llvm::dyn_cast<clang::VarDecl>(&declaration);
  // The entry is empty while the variable is being read, which ends a cycle.
  const auto [known, is_new] = variables_.try_emplace({&declaration, part.field});
  if (!is_new || own == nullptr) return known->second ? *known->second : Term::leaf(as_unknown());

  const std::vector<const Expr*> sources = sources_of(*own, part);
  std::optional<Term> common;
  for (const Expr* source : contains(sources, nullptr) ? std::vector<const Expr*>() : sources) {
    Term term = read(*source, is_dim3(source->getType()) ? part : Part());
    const bool agrees = !has_nameless_unknown(term) && term == common.value_or(term);
    common = agrees ? std::optional(std::move(term)) : std::nullopt;
    if (!agrees) break;
  }
  if (!common) {
    common = Term::leaf(as_unknown());
    std::ranges::remove_copy(sources, std::back_inserter(origins_[common->value]), nullptr);
  } else if (common->kind == Term::Kind::leaf && part.field.empty() &&
             leaves_[common->value].name.empty()) {
    leaves_[common->value].name = name;
  }
  return *(known->second = std::move(common));
}

Term TermReader::opaque(const Expr& expression, const Part& part) {
  const std::size_t leaf =
      leaves_.unknown(&expression, std::string(part.field), {}, expression.getBeginLoc());
  origins_[leaf] = {&expression};
  return Term::leaf(leaf);
}

bool TermReader::has_nameless_unknown(const Term& term) {
  if (term.kind == Term::Kind::leaf)
    return leaves_[term.value].kind == TermLeaf::Kind::unknown && leaves_[term.value].name.empty();
  return std::ranges::any_of(term.operands,
                             [this](const Term& each) { return has_nameless_unknown(each); });
}

void TermReader::add_inputs(const Term& term, std::set<std::size_t>& found) {
  for (const Term& operand : term.operands) add_inputs(operand, found);
  if (term.kind != Term::Kind::leaf || !found.insert(term.value).second) return;
  for (const Expr* origin : std::vector(origins_[term.value])) add_inputs(*origin, found);
}

void TermReader::add_inputs(const Expr& expression, std::set<std::size_t>& found, int depth) {
  for (std::vector<const clang::Stmt*> pending{&expression}; !pending.empty();) {
    const auto* next = llvm::dyn_cast_or_null<Expr>(pending.back());
    pending.pop_back();
    if (next == nullptr || next->getType().isNull()) continue;
    const auto* use = llvm::dyn_cast<clang::DeclRefExpr>(next);
    // Within a function that is being followed, a parameter is this call's argument.
    if (use != nullptr && depth > 0 && llvm::isa<clang::ParmVarDecl>(use->getDecl())) continue;
    if (use != nullptr && is_dim3(use->getType())) {
      for (unsigned axis = 0; axis < 3; ++axis) add_inputs(extent(*use, axis), found);
    } else if (llvm::isa<clang::IntegerLiteral, clang::SubstNonTypeTemplateParmExpr>(next) ||
               (!next->isValueDependent() && leaves_.of_macro(*next)) ||
               (use != nullptr && use->getType()->isArithmeticType())) {
      add_inputs(number(*next), found);
    } else if (const auto* call = llvm::dyn_cast<clang::CallExpr>(next)) {
      add_inputs_of_call(*call, found, depth);
    } else {
      pending.insert(pending.end(), next->child_begin(), next->child_end());
      if (const auto* given = llvm::dyn_cast<clang::CXXDefaultArgExpr>(next))
        pending.push_back(given->getExpr());
    }
  }
}

void TermReader::add_inputs_of_call(const clang::CallExpr& call, std::set<std::size_t>& found,
                                    int depth) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  const bool is_own = callee != nullptr && is_users(*callee);
  // A library's status says nothing of the arguments.
  if (!is_own && call.getType()->isEnumeralType()) return;
  const Expr* result = is_own ? only_result_of(callee) : nullptr;
  if (result != nullptr && depth < deepest_followed_call) add_inputs(*result, found, depth + 1);
  add_inputs(*call.getCallee(), found, depth);
  for (unsigned i = 0; i < call.getNumArgs(); ++i) {
    // What a longer function makes of its parameters counts among their other uses.
    if (result != nullptr || !is_followed(call, i)) add_inputs(*call.getArg(i), found, depth);
  }
}

}  // namespace ktune::detail::frontend
