#include "plugins/host/loops/write/print.hpp"

#include <fmt/core.h>

#include <set>

namespace ktune::plugin::host::loops {
namespace {

/// How many of a stored array's subscripts come before the thread's. If all do, threads' elements
/// lie side by side, but then one thread's do not.
std::size_t spread_rank(const Variable& variable) {
  return variable.escapes || variable.is_reference ? 0 : variable.rank;
}

std::string print_mention(const Variable& variable) {
  const std::string& name = variable.name;
  if (variable.is_stored) {
    if (variable.is_reference) return fmt::format("(*{}.at[__rank])", name);
    if (spread_rank(variable) > 0) return name + ".at";
    return fmt::format("static_cast<{0}_type&>({0}.at[__rank])", name);
  }
  const bool is_shared = variable.home == Home::uniform || variable.home == Home::recomputed;
  if (!is_shared || variable.is_const) return name;
  return fmt::format("static_cast<const decltype({0})&>({0})", name);
}

/// An initialiser that is good only for its type, and needs none of its variables.
std::string print_for_type(Code code) {
  for (Token& token : code.tokens) {
    const Variable* variable = token.variable;
    if (variable == nullptr || variable->home <= Home::uniform) continue;
    token = {fmt::format("::__ktune::some<{}_type>()", variable->name)};
  }
  return print(code);
}

std::string print_head(const Variable& variable, const std::string& name) {
  return fmt::format("{} {} {} {}", print(variable.specifiers), variable.before.text(), name,
                     print(variable.after));
}

std::string print_variable(const Variable& variable) {
  const std::string& name = variable.name;
  if (!variable.is_stored) {
    std::string text = print_declaration(variable, name) + ";";
    // Its scope may now end elsewhere.
    if (variable.sort == Sort::unknown && !variable.is_type) {
      text += fmt::format("static_assert(__has_trivial_destructor(decltype({})));", name);
    }
    if (variable.home == Home::nested && variable.type_is_named) {
      text += fmt::format("using {0}_type = decltype({0});", name);
    }
    return text;
  }
  if (variable.is_reference) {
    // This does not compile for a temporary, which would not outlive the loop.
    return fmt::format("{}.at[__rank] = &({});", name, print(variable.value()));
  }
  if (variable.initialiser.empty() && variable.sort != Sort::unknown) return {};
  // An object is made where it stays, since it may point into itself.
  const bool assigns = variable.initialiser[0] == "=";
  if (variable.rank == 0 && (!assigns || variable.sort == Sort::unknown)) {
    const std::string initialiser =
        variable.value().empty()
            ? print(variable.initialiser.slice(assigns ? 1 : 0))
            : fmt::format("([&]() -> {}_type {{ return {}; }}())", name, print(variable.value()));
    return fmt::format("::new (::__ktune::At{{{0}.at + __rank}}) {0}_type {1};", name, initialiser);
  }
  return fmt::format("{{ {}; ::__ktune::put<{}>({}.at, __rank, __value); }}",
                     print_declaration(variable, "__value"), spread_rank(variable), name);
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
      return fmt::format("if {}({}) {{\n{}}} else {{\n{}}}\n",
                         statement.is_constexpr ? "constexpr " : "", code, part(0), part(1));
    case Kind::loop: {
      const std::string test = fmt::format("if ({}) {{}} else break;\n", code);
      return fmt::format("for (;;) {{\n{}{}{{\n{}}}\n{}:;\n{}{}}}\n", part(0),
                         statement.tests_last ? "" : test, part(1), label, part(2),
                         statement.tests_last ? test : "");
    }
    case Kind::choice:
      return fmt::format("switch ({}) {{\n{}}}\n", code, part(0));
    case Kind::leave:
      return fmt::format("{{ __alive.at[__rank] = 0; goto {}; }}\n", next);
    case Kind::jump:
      return code == "break" ? "break;\n" : "goto " + again + ";\n";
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

std::string print(const Code& code) {
  std::string text;
  std::set<std::size_t> subscript_ends;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const Variable* variable = code.variable(at);
    text.append(at > 0 ? " " : "")
        .append(variable != nullptr ? print_mention(*variable) : code[at]);
    if (variable != nullptr && variable->is_stored && spread_rank(*variable) > 0) {
      std::size_t end = at + 1;
      for (std::size_t axis = 0; axis < variable->rank; ++axis) end = code.next(end);
      subscript_ends.insert(end - 1);
    }
    if (subscript_ends.contains(at)) text += "[__rank]";
  }
  return text;
}

std::string print_declaration(const Variable& variable, const std::string& name) {
  return print_head(variable, name) + print(variable.initialiser);
}

std::string print_storage(const Variable& variable) {
  const std::string& name = variable.name;
  std::string text = "typedef " + print_head(variable, name + "_type") + ";\n";
  if (variable.specifiers.mentions({"auto"}) || variable.after[1] == "]") {
    text = fmt::format(
        "const auto {0}_probe = [&](long __rank) {{ {1} {2}; return "
        "::__ktune::Same<decltype({0})>(); }};\n"
        "using {0}_type = typename decltype({0}_probe(0))::Type;\n",
        name, print_head(variable, name), print_for_type(variable.initialiser));
  }
  if (!variable.is_stored) return variable.specifiers.mentions({"alignas"}) ? "" : text;
  if ((variable.specifiers + variable.after).mentions({"alignas", "__attribute__"})) {
    throw Refusal("a variable with an attribute lives across a wait");
  }
  if (variable.is_reference) {
    return text +
           fmt::format("::__ktune::Stored<typename ::__ktune::Referent<{0}_type>::Type*> {0};\n",
                       name);
  }
  return text + fmt::format("::__ktune::Stored<{0}_type, {1}> {0};\n", name, spread_rank(variable));
}

std::string print_statement(const Statement& statement, const std::string& next) {
  return print_in(statement, next, {});
}

std::string continue_label(const Statement& loop) {
  return fmt::format("__continue_{}", loop.begin);
}

}  // namespace ktune::plugin::host::loops
