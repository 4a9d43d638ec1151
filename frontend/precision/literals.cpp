#include "frontend/precision/literals.hpp"

#include <clang/Lex/Lexer.h>
#include <fmt/core.h>

#include <cmath>

#include "frontend/precision/generic_literals.hpp"

namespace ktune::detail::frontend {
namespace {

using clang::Expr;
using llvm::dyn_cast;

bool is_converted_double(clang::QualType type) {
  return !type.isNull() && type->isSpecificBuiltinType(clang::BuiltinType::Double) &&
         !stays_double(type);
}

/// The initializer of a variable that never changes.
const Expr* fixed_value(const clang::Decl* declaration) {
  const auto* variable = dyn_cast<clang::VarDecl>(declaration);
  return variable != nullptr && !llvm::isa<clang::ParmVarDecl>(variable) &&
                 variable->getType().isConstant(variable->getASTContext()) &&
                 !variable->getType().isVolatileQualified()
             ? variable->getAnyInitializer()
             : nullptr;
}

/// Whether the same text has another value in another precision or instance of a template.
bool may_vary(const clang::Stmt& statement, int depth = 0) {
  if (llvm::isa<clang::UnaryExprOrTypeTraitExpr, clang::SubstNonTypeTemplateParmExpr,
                clang::CallExpr>(statement) ||
      depth > 16)
    return true;
  if (const auto* use = dyn_cast<clang::DeclRefExpr>(&statement)) {
    const Expr* value = fixed_value(use->getDecl());
    return llvm::isa<clang::VarTemplateSpecializationDecl>(use->getDecl()) ||
           llvm::isa<clang::ClassTemplateSpecializationDecl>(use->getDecl()->getDeclContext()) ||
           (value != nullptr && may_vary(*value, depth + 1));
  }
  return std::ranges::any_of(statement.children(), [&](const clang::Stmt* part) {
    return part != nullptr && may_vary(*part, depth);
  });
}

/// Whether a part of a macro's body is the same wherever the macro is used.
bool is_only_literals(const clang::Stmt& statement, const clang::SourceManager& sources) {
  return !llvm::isa<clang::DeclRefExpr>(statement) &&
         !sources.isMacroArgExpansion(statement.getBeginLoc()) &&
         std::ranges::all_of(statement.children(), [&](const clang::Stmt* part) {
           return is_only_literals(*part, sources);
         });
}

bool initializes_constant(const Site& site) {
  const auto is_it = [&](const clang::Decl* each) {
    return fixed_value(each) == &site.statement();
  };
  const auto* declared = llvm::dyn_cast_or_null<clang::DeclStmt>(site.parent());
  return declared != nullptr ? std::ranges::any_of(declared->decls(), is_it) : is_it(&site.owner);
}

bool has_template_parameter(const clang::Stmt& statement) {
  const auto* expression = dyn_cast<Expr>(&statement);
  return (expression != nullptr && is_template_parameter(expression->getType())) ||
         std::ranges::any_of(statement.children(),
                             [](const clang::Stmt* part) { return has_template_parameter(*part); });
}

std::string digits_of(double value) {
  const std::string digits = fmt::format("{}", value);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

std::string double_text(double value) { return fmt::format("((double){})", digits_of(value)); }
std::string float_text(double value) { return fmt::format("({}f)", digits_of(value)); }

}  // namespace

/// A library's macros are not converted, but for M_PI and its kin. DBL_MAX and its kin get other
/// values altogether, also where they are written out.
bool LiteralReview::is_converted(const clang::FloatingLiteral& literal) const {
  clang::SourceLocation at = literal.getLocation();
  const bool is_librarys = sources_.isInSystemHeader(sources_.getSpellingLoc(at));
  for (; at.isMacroID(); at = sources_.getImmediateMacroCallerLoc(at)) {
    if (sources_.isMacroArgExpansion(at)) continue;
    const std::string_view name =
        clang::Lexer::getImmediateMacroName(at, sources_, context_.getLangOpts());
    if (name.starts_with("__DBL_")) return false;
    if (standard_constant(name) && spelling_.word(name)) return name.starts_with("M_");
  }
  return !is_librarys && limit_named_by(literal.getValueAsApproximateDouble()).empty();
}

/// The half of C++ is a class, which takes an integer operand without rounding it first.
bool LiteralReview::is_integer_operand(const Expr& operand) const {
  return spelling_.precision() == Precision::half && context_.getLangOpts().CPlusPlus &&
         operand.IgnoreParenImpCasts()->getType()->isIntegerType();
}

std::optional<LiteralReview::Constant> LiteralReview::constant_of(const Expr* expression) {
  if (expression == nullptr || !is_converted_double(expression->getType())) return std::nullopt;
  const auto [known, is_new] = constants_.try_emplace(expression);
  if (is_new) known->second = evaluate(*expression);
  return known->second;
}

std::optional<LiteralReview::Constant> LiteralReview::evaluate(const Expr& expression) {
  if (const auto* literal = dyn_cast<clang::FloatingLiteral>(&expression)) {
    const double value = literal->getValueAsApproximateDouble();
    if (!is_converted(*literal)) return std::nullopt;
    return Constant{value, format_.nearest(value)};
  }
  if (const auto* use = dyn_cast<clang::DeclRefExpr>(&expression)) {
    const auto value =
        is_users(*use->getDecl()) ? constant_of(fixed_value(use->getDecl())) : std::nullopt;
    if (!value) return std::nullopt;
    return Constant{value->exact, format_.stand_in(value->exact)};
  }
  if (const auto* group = dyn_cast<clang::ParenExpr>(&expression))
    return constant_of(group->getSubExpr());
  if (const auto* list = dyn_cast<clang::InitListExpr>(&expression))
    return list->getNumInits() == 1 ? constant_of(list->getInit(0)) : std::nullopt;
  if (const auto* cast = dyn_cast<clang::CastExpr>(&expression)) {
    if (cast->getCastKind() != clang::CK_IntegralToFloating) return constant_of(cast->getSubExpr());
    Expr::EvalResult whole;
    if (cast->isValueDependent() || !cast->getSubExpr()->EvaluateAsInt(whole, context_))
      return std::nullopt;
    const double value = whole.Val.getInt().roundToDouble(whole.Val.getInt().isSigned());
    return Constant{value, format_.nearest(value)};
  }
  if (const auto* sign = dyn_cast<clang::UnaryOperator>(&expression)) {
    const auto value = sign->isArithmeticOp() ? constant_of(sign->getSubExpr()) : std::nullopt;
    if (!value || sign->getOpcode() == clang::UO_Plus) return value;
    return Constant{-value->exact, -value->narrow};
  }
  const auto* operation = dyn_cast<clang::BinaryOperator>(&expression);
  return operation == nullptr ? std::nullopt : evaluate(*operation);
}

std::optional<LiteralReview::Constant> LiteralReview::evaluate(
    const clang::BinaryOperator& operation) {
  if (!operation.isAdditiveOp() && !operation.isMultiplicativeOp()) return std::nullopt;
  const auto right = constant_of(operation.getRHS());
  const auto left = right ? constant_of(operation.getLHS()) : std::nullopt;
  if (!left || !right) return std::nullopt;
  const auto apply = [kind = operation.getOpcode()](double a, double b) {
    if (kind == clang::BO_Add || kind == clang::BO_Sub)
      return kind == clang::BO_Add ? a + b : a - b;
    return kind == clang::BO_Mul ? a * b : a / b;
  };
  return Constant{apply(left->exact, right->exact),
                  format_.nearest(apply(
                      is_integer_operand(*operation.getLHS()) ? left->exact : left->narrow,
                      is_integer_operand(*operation.getRHS()) ? right->exact : right->narrow))};
}

std::string LiteralReview::narrow_text(double value) const {
  return fmt::format("({}{})", value < 0 ? "-" : "", spelling_.literal(digits_of(std::abs(value))));
}

/// For an operand, by what the other operand is. Nothing if that does not settle it.
std::optional<std::string> LiteralReview::text_beside(const Site& site, const Constant& constant) {
  const auto& [exact, narrow] = constant;
  const auto& operand = llvm::cast<Expr>(site.statement());
  const bool is_integer = operand.IgnoreParenImpCasts()->getType()->isIntegerType();
  const auto* operation = llvm::dyn_cast_or_null<clang::BinaryOperator>(site.parent());
  if (operation == nullptr) {
    const bool is_beside_double = site.parent() != nullptr &&
                                  !library_callee(*site.parent()).empty() &&
                                  stays_double(llvm::cast<Expr>(*site.parent()));
    if (!is_beside_double) return std::nullopt;
    return is_integer || narrow == exact ? "" : double_text(exact);
  }
  const bool is_left = operation->getLHS() == &operand;
  const Expr& other = is_left ? *operation->getRHS() : *operation->getLHS();
  if (stays_double(other)) return is_integer || narrow == exact ? "" : double_text(exact);
  if (operation->getOpcode() != clang::BO_Assign && is_integer_operand(operand)) return "";
  const clang::QualType type = other.IgnoreParenImpCasts()->getType();
  // An integer is compared with the constant as it is written, and so is one that it is added to.
  if (type->isIntegerType() && narrow != exact &&
      (operation->isComparisonOp() || operation->isCompoundAssignmentOp()))
    return double_text(exact);
  if (format_.holds(exact)) return std::nullopt;

  const NarrowFormat single(Precision::single);
  if (type->isSpecificBuiltinType(clang::BuiltinType::Float) && single.holds(exact) &&
      spelling_.precision() == Precision::half)
    return float_text(exact);
  if (!operation->isComparisonOp()) return std::nullopt;
  if (type->isIntegerType() || constant_of(&other))
    return single.nearest(exact) == exact ? float_text(exact) : double_text(exact);
  if (operation->isEqualityOp()) return std::nullopt;
  const clang::BinaryOperatorKind order =
      is_left ? clang::BinaryOperator::reverseComparisonOp(operation->getOpcode())
              : operation->getOpcode();
  // x < c holds for the same x as x < the next number above c, and so on.
  return narrow_text(format_.bound(exact, order == clang::BO_LT || order == clang::BO_GE));
}

std::optional<std::string> LiteralReview::text_for(const Site& site, const Constant& constant) {
  const auto& [exact, narrow] = constant;
  if (!std::isfinite(exact)) return "";
  const bool is_lost = !is_near(narrow, exact);
  // An arm of ?: goes where the result goes. The half of C++ cannot stand beside a double there.
  const Site whole = site.widened();
  std::span path = whole.path;
  if (const auto* choice = llvm::dyn_cast_or_null<clang::ConditionalOperator>(whole.parent());
      choice != nullptr && choice->getCond() != &whole.statement() &&
      spelling_.precision() != Precision::half) {
    if (narrow != exact &&
        (stays_double(*choice->getTrueExpr()) || stays_double(*choice->getFalseExpr())))
      return double_text(exact);
    path = path.first(path.size() - 1);
  }
  if (const clang::QualType to = destination_of({site.owner, path}); !to.isNull()) {
    if (stays_double(to) || to->isSpecificBuiltinType(clang::BuiltinType::LongDouble))
      return narrow == exact ? "" : double_text(exact);
    if (to->isBooleanType()) return is_lost ? double_text(exact) : "";
    if (to->isIntegerType()) {
      if (std::trunc(narrow) == std::trunc(exact)) return "";
      return fmt::format("({:.0f}{}LL)", std::trunc(exact), exact < 0 ? "" : "U");
    }
    if (to->isSpecificBuiltinType(clang::BuiltinType::Float) && is_lost)
      return NarrowFormat(Precision::single).holds(exact) ? float_text(exact) : double_text(exact);
  }
  if (auto text = text_beside(site, constant)) return text;
  // Each use of a constant is judged by itself.
  if (!format_.holds(exact)) return initializes_constant(site) ? std::optional("") : std::nullopt;
  const double stand_in = format_.stand_in(exact);
  return is_lost || (std::abs(narrow) == 1 && stand_in != narrow) ? narrow_text(stand_in) : "";
}

std::optional<Origin> LiteralReview::origin_of(const Expr& expression) const {
  const clang::SourceRange tokens = expression.getSourceRange();
  const auto in_file = [&](clang::SourceRange range) {
    return clang::Lexer::makeFileCharRange(clang::CharSourceRange::getTokenRange(range), sources_,
                                           context_.getLangOpts());
  };
  clang::CharSourceRange range = in_file(tokens);
  if (range.isInvalid() && tokens.isValid() &&
      sources_.getFileID(tokens.getBegin()) == sources_.getFileID(tokens.getEnd()) &&
      is_only_literals(expression, sources_))
    range = in_file(
        {sources_.getSpellingLoc(tokens.getBegin()), sources_.getSpellingLoc(tokens.getEnd())});
  if (range.isInvalid()) return std::nullopt;
  const llvm::StringRef text = clang::Lexer::getSourceText(range, sources_, context_.getLangOpts());
  if (text.contains('#')) return std::nullopt;
  return origin_in(parsed_.request.unit, rendering_, place_of(sources_, range.getBegin()),
                   text.size());
}

/// Notes the text that must stay as it is.
void LiteralReview::leave(const clang::Stmt& statement) {
  const auto* expression = dyn_cast<Expr>(&statement);
  if (const auto origin = expression == nullptr ? std::nullopt : origin_of(*expression)) {
    uses_.push_back({*origin, "", expression, std::nullopt});
  } else {
    for (const clang::Stmt* part : statement.children()) leave(*part);
  }
}

/// __dadd_rn and its kin must not narrow a dbl.
void LiteralReview::keep_wide_intrinsic(const clang::Stmt& call) {
  const std::string_view name = library_callee(call);
  if (!is_rounding_intrinsic(name)) return;
  const auto& callee = llvm::cast<Expr>(**call.child_begin());
  const bool is_wide = std::ranges::any_of(
      arguments_of(call), [](const Expr* argument) { return stays_double(*argument); });
  if (const std::optional<Origin> origin = origin_of(callee))
    uses_.push_back({*origin, std::string(is_wide ? name : ""), &callee, std::nullopt});
}

bool LiteralReview::write_for_any_instance(const Site& site, const Constant& constant) {
  const auto& expression = llvm::cast<Expr>(site.statement());
  if (!has_dbl_ || !format_.holds(constant.exact)) return false;
  std::string wide = double_text(constant.exact);
  if (may_vary(expression)) {
    // Such as 1.0 / N, which is worked out in double if it is left unconverted.
    wide = "((double)(";
    for (const Token& token : tokens_of(written_text(context_, expression.getSourceRange()))) {
      if (spelling_.word(token.text)) return false;
      wide += token.text + ' ';
    }
    if (wide.ends_with('(')) return false;
    wide += "))";
  } else if (constant.narrow == constant.exact) {
    return false;
  }
  const std::optional<Origin> origin = origin_of(expression);
  std::string text = origin ? generic_constant(site, wide, spelling_) : "";
  if (!origin || text.empty()) return false;
  uses_.push_back({*origin, std::move(text), &expression, std::nullopt, true});
  return true;
}

bool LiteralReview::visit(const Site& site) {
  keep_wide_intrinsic(site.statement());
  const auto* expression = dyn_cast<Expr>(&site.statement());
  // Braces are part of a declaration, and must stay.
  if (llvm::isa<clang::InitListExpr>(site.statement())) return false;
  const std::optional<Constant> constant = constant_of(expression);
  if (!constant) return false;
  for (std::vector<const clang::Stmt*> parts{expression}; !parts.empty();) {
    const clang::Stmt* part = parts.back();
    parts.pop_back();
    literals_seen_.insert(place_of(sources_, sources_.getFileLoc(part->getBeginLoc())));
    parts.insert(parts.end(), part->child_begin(), part->child_end());
  }
  const std::optional<std::string> text = text_for(site.widened(), *constant);
  if (text && text->empty()) {
    // T(0.1) must keep its type, so only its parts can be replaced.
    if (has_dbl_ && has_template_parameter(*expression) && format_.holds(constant->exact))
      return false;
    if (!write_for_any_instance(site, *constant)) leave(*expression);
    return true;
  }
  const auto lost =
      is_near(constant->narrow, constant->exact) ? std::nullopt : std::optional(constant->exact);
  if (const auto origin = text && !may_vary(*expression) ? origin_of(*expression) : std::nullopt;
      origin && text) {
    uses_.push_back({*origin, *text, expression, lost});
  } else if (lost) {
    refuse_value(expression->getBeginLoc(), *lost);
  }
  return true;
}

void LiteralReview::visit_unread(const clang::Decl& declaration) {
  const Span span = span_of(declaration);
  const auto is_inside = [&](const Trace::Fault& fault) { return span.contains(fault.place); };
  const auto file =
      span.begin.path == nullptr ? parsed_.files.end() : parsed_.files.find(*span.begin.path);
  if (file == parsed_.files.end() || std::ranges::none_of(parsed_.trace.errors, is_inside)) return;
  const clang::SourceLocation start = sources_.getComposedLoc(
      sources_.getFileID(sources_.getExpansionLoc(declaration.getLocation())), span.begin.offset);
  const std::string text(
      file->second.substr(span.begin.offset, span.end.offset - span.begin.offset));
  for (const Token& token : tokens_of(text)) {
    const std::optional<double> value = double_literal(token.text);
    const clang::SourceLocation at = start.getLocWithOffset(static_cast<int>(token.begin));
    const Place place = place_of(sources_, at);
    if (!value || format_.holds(*value) || !limit_named_by(*value).empty() ||
        literals_seen_.contains(place) ||
        std::ranges::any_of(parsed_.trace.skipped,
                            [&](const Span& skipped) { return skipped.contains(place); }))
      continue;
    const bool is_by_error = std::ranges::any_of(parsed_.trace.errors, [&](const auto& fault) {
      return fault.line == line_of(sources_, at);
    });
    if (is_by_error) refuse_value(at, *value);
  }
}

void LiteralReview::refuse_value(clang::SourceLocation at, double value) {
  const std::string_view name = to_string(spelling_.precision());
  refuse(review_, sources_, at,
         format_.holds(value)
             ? fmt::format("the constant {:g} is lost on the way in {} precision; write its value",
                           value, name)
             : fmt::format("the constant {:g} is too {} for {} precision; compute in dbl, or "
                           "write {}, which follows the precision",
                           value, std::abs(value) < 1 ? "small" : "large", name,
                           std::abs(value) < 1 ? "DBL_MIN or DBL_EPSILON" : "DBL_MAX"));
}

void LiteralReview::finish() {
  // What suits any instance also serves the uses that were right as they were.
  std::map<Origin, std::string> generic;
  for (const Use& use : uses_) {
    if (use.is_generic) generic.emplace(use.origin, use.text);
  }
  for (Use& use : uses_) {
    const auto found = generic.find(use.origin);
    if (found != generic.end() && (use.is_generic || use.text.empty())) use.text = found->second;
  }
  std::ranges::sort(uses_, {}, &Use::origin);
  for (auto first = uses_.begin(); first != uses_.end();) {
    auto last = first;
    bool agree = true;
    for (std::size_t end = first->origin.end;
         last != uses_.end() && last->origin.file == first->origin.file && last->origin.begin < end;
         ++last) {
      end = std::max(end, last->origin.end);
      agree = agree && last->origin == first->origin && last->text == first->text;
    }
    if (agree && !first->text.empty())
      review_.replacements[first->origin.file][first->origin.begin] = {first->origin.end,
                                                                       first->text};
    for (; first != last; ++first) {
      if (const std::optional<double> lost = first->lost; lost && !agree)
        refuse_value(first->expression->getBeginLoc(), *lost);
    }
  }
}

}  // namespace ktune::detail::frontend
