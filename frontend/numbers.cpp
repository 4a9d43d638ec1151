#include "frontend/numbers.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace ktune::detail::frontend {
namespace {

constexpr std::string_view value_probe = "__ktune_value_";

}  // namespace

std::string value_probes(const InspectRequest& request) {
  std::string text = fmt::format("\n#line 1 \"{}\"\n", probes_of_values);
  for (const Macro& macro : request.macros) {
    if (!is_identifier(macro.name)) continue;
    text += fmt::format("#ifdef {2}\nvoid {0}{1}(void) {{ ({2}); }}\n#endif\n", value_probe,
                        macro.name, macro.is_asked ? macro.name : own_name(macro));
  }
  return text;
}

const clang::Expr* probed_value(const Parsed& parsed, const Macro& macro) {
  clang::ASTContext& context = parsed.compiler.getASTContext();
  const std::string name = std::string(value_probe) + macro.name;
  if (context.Idents.find(name) == context.Idents.end()) return nullptr;
  for (const clang::Decl* declaration : top_declarations(parsed)) {
    const auto* probe = llvm::dyn_cast<clang::FunctionDecl>(declaration);
    const clang::Stmt* body =
        probe != nullptr && identifier_of(*probe) == name ? probe->getBody() : nullptr;
    if (body != nullptr && !body->children().empty())
      return llvm::dyn_cast<clang::Expr>(*body->child_begin());
  }
  return nullptr;
}

std::optional<Value> number_of(const clang::Expr* expression, const clang::ASTContext& context) {
  clang::Expr::EvalResult result;
  if (expression == nullptr || expression->isValueDependent() ||
      !expression->EvaluateAsRValue(result, context))
    return std::nullopt;
  if (result.Val.isInt()) {
    const std::int64_t whole = result.Val.getInt().getExtValue();
    return expression->getType()->isBooleanType() ? Value(whole != 0) : Value(whole);
  }
  if (!result.Val.isFloat()) return std::nullopt;
  // The shortest digits that give the number in its own precision: 0.1 for 0.1f.
  const llvm::APFloat& real = result.Val.getFloat();
  if (&real.getSemantics() == &llvm::APFloat::IEEEdouble()) return Value(real.convertToDouble());
  if (&real.getSemantics() != &llvm::APFloat::IEEEsingle()) return std::nullopt;
  return Value(std::stod(fmt::format("{}", real.convertToFloat())));
}

Literal literal_like(const clang::Expr* own, const Macro& macro, const clang::ASTContext& context) {
  using Kind = clang::BuiltinType;
  constexpr std::pair<Kind::Kind, const char*> suffixes[] = {
      {Kind::UInt, "U"},        {Kind::Long, "L"},  {Kind::ULong, "UL"},    {Kind::LongLong, "LL"},
      {Kind::ULongLong, "ULL"}, {Kind::Float, "f"}, {Kind::LongDouble, "L"}};
  if (own == nullptr || own->containsErrors()) return {};
  Literal literal{.is_real = own->getType()->isRealFloatingType()};
  for (const auto& [kind, suffix] : suffixes) {
    if (own->getType()->isSpecificBuiltinType(kind)) literal.suffix = suffix;
  }
  const std::optional<Value> number = number_of(own, context);
  literal.is_own =
      number && (number->text() == macro.value || number->text() == macro.value + ".0");
  return literal;
}

}  // namespace ktune::detail::frontend
