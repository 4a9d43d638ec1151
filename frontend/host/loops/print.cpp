#include "frontend/host/loops/print.hpp"

#include <fmt/core.h>

#include "frontend/host/loops/traits.hpp"

namespace ktune::detail::frontend::host {
namespace {

/// How many of a stored array's subscripts come before the thread's. If all do, threads' elements
/// lie side by side, but then one thread's do not.
std::size_t spread_rank(const Variable& variable) { return variable.escapes ? 0 : variable.rank; }

void append(const Expression& code, std::string& text) {
  if (const Variable* variable = code.variable) {
    text += !variable->is_stored ? variable->name
            : spread_rank(*variable) > 0
                ? variable->name + ".at"
                : fmt::format("static_cast<{}&>({}.at[__rank])", variable->type, variable->name);
    return;
  }
  auto operand = code.operands.begin();
  for (const char letter : code.form) {
    if (letter != Expression::hole) {
      text += letter;
    } else if (operand == code.operands.end()) {
      throw Refusal("it has a name with a dollar sign");
    } else {
      append(*operand++, text);
    }
  }
  std::size_t depth = 0;
  const Expression* whole = &code;
  for (; whole->op == Op::element; ++depth) whole = whole->operands.data();
  if (depth > 0 && whole->variable != nullptr && whole->variable->is_stored &&
      spread_rank(*whole->variable) == depth)
    text += "[__rank]";
}

std::string print_variable(const Variable& variable) {
  if (!variable.is_stored) return print_declaration(variable, variable.name);
  if (variable.initialiser.empty()) return {};
  // An object is made where it stays, since it may point into itself.
  if (variable.sort == Sort::object) {
    return fmt::format("::new (::__ktune::At{{{}.at + __rank}}) {}({});", variable.name,
                       variable.type, print(variable.initialiser));
  }
  return fmt::format("{{ {} ::__ktune::put<{}>({}.at, __rank, __value); }}",
                     print_declaration(variable, "__value"), spread_rank(variable), variable.name);
}

std::string print_in(const Statement& statement, const std::string& next,
                     const std::string& again) {
  const std::string code = print(statement.code);
  const std::string label = statement.kind == Kind::loop ? continue_label(statement) : again;
  const auto part = [&](std::size_t index) {
    std::string text;
    for (const Statement& inner : statement.parts[index].parts)
      text += print_in(inner, next, label);
    return text;
  };
  switch (statement.kind) {
    case Kind::declaration:
      return print_variable(*statement.variable) + "\n";
    case Kind::branch:
      return fmt::format("if ({}) {{\n{}}} else {{\n{}}}\n", code, part(0), part(1));
    case Kind::loop: {
      const std::string test = fmt::format("if ({}) {{}} else break;\n", code);
      return fmt::format("for (;;) {{\n{}{}{{\n{}}}\n{}:;\n{}{}}}\n", part(0),
                         statement.tests_last ? "" : test, part(1), label, part(2),
                         statement.tests_last ? test : "");
    }
    case Kind::choice:
      return fmt::format("switch ({}) {{\n{}}}\n", code, part(0));
    case Kind::label:
      return statement.text + ";\n";
    case Kind::leave:
      return fmt::format("{{ __alive.at[__rank] = 0; goto {}; }}\n", next);
    case Kind::jump:
      return statement.text == "break" ? "break;\n" : "goto " + again + ";\n";
    case Kind::block: {
      std::string text = "{\n";
      for (const Statement& inner : statement.parts) text += print_in(inner, next, again);
      return text + "}\n";
    }
    default:
      return code + ";\n";
  }
}

}  // namespace

std::string print(const Expression& code) {
  std::string text;
  append(code, text);
  return text;
}

std::string print_declaration(const Variable& variable, const std::string& name) {
  return fmt::format("{}{} {}{}{};",
                     variable.alignment == 0 ? "" : fmt::format("alignas({}) ", variable.alignment),
                     variable.type, name, variable.initialiser.empty() ? "" : " = ",
                     print(variable.initialiser));
}

std::string print_storage(const Variable& variable) {
  constexpr unsigned stored_alignment = 64;
  if (variable.alignment != 0 && variable.escapes &&
      (variable.alignment > stored_alignment || variable.size % variable.alignment != 0))
    throw Refusal("the address of an aligned variable may be kept across a wait");
  return fmt::format("::__ktune::Stored<{}, {}> {};\n", variable.type, spread_rank(variable),
                     variable.name);
}

std::string print_alone(Statement& body) {
  note_uses(body);
  std::string text;
  for (const Statement& statement : body.parts) text += print_statement(statement, {});
  return text;
}

std::string print_statement(const Statement& statement, const std::string& next) {
  return print_in(statement, next, {});
}

std::string continue_label(const Statement& loop) {
  return fmt::format("__continue_{}", loop.begin);
}

}  // namespace ktune::detail::frontend::host
