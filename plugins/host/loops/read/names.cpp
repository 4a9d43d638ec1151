// The part of Reader that declares variables and looks them up.
#include <ranges>

#include "plugins/host/loops/plan/traits.hpp"
#include "plugins/host/loops/read/declarations.hpp"
#include "plugins/host/loops/read/reader.hpp"

namespace ktune::plugin::host::loops {

Variable* Reader::look_up(std::string_view name) const {
  for (const Scope& scope : scopes_ | std::views::reverse) {
    if (const auto found = scope.find(name); found != scope.end()) return found->second;
  }
  if (caller_ == nullptr) return nullptr;
  // Of the kernel's own names, only its template parameters keep their spelling.
  const Reader* outermost = caller_;
  while (outermost->caller_ != nullptr) outermost = outermost->caller_;
  const Variable* hidden = outermost->look_up(name);
  if (hidden != nullptr && hidden->name == name) {
    throw Refusal(std::string(name) + " means one thing in it and another in " + definition_.name);
  }
  return nullptr;
}

Code Reader::resolve(Code code) const {
  for (std::size_t at = 0; at < code.size(); ++at) {
    Token& token = code.tokens[at];
    if (std::exchange(token.resolved, true)) continue;
    if (code[at] == "[" && !code.ends_operand(at - 1) && !code.is(at - 1, {">", "++", "--"})) {
      throw Refusal("it has a lambda");
    }
    if (code[at] == "{" && code.inside(at).mentions({";"})) {
      throw Refusal("it has statements inside an expression");
    }
    if (code.is(at, {"__func__", "__FUNCTION__", "alloca", "__builtin_alloca", "and", "or",
                     "bitand", "and_eq", "or_eq", "xor_eq", "..."})) {
      throw Refusal("it has `" + token.text + "`");
    }
    if (code[at] == "threadIdx" && code[at - 1] == "::") throw Refusal("it has `::threadIdx`");
    if (!code.is_word(at) || code.is(at - 1, {".", "->", "::"})) continue;
    Variable* found = look_up(token.text);
    if (found == nullptr || (code[at + 1] == "::" && !found->is_type)) continue;
    token.variable = found;
    token.text = found->name;
  }
  return code;
}

/// Makes the name known. The initialiser is left to the caller.
Variable& Reader::introduce(const Declaration& declaration) {
  const Choices dropped = {"register", "__restrict__", "__restrict"};
  Code after = declaration.after;
  after.tokens.insert(after.tokens.begin(), {"name", true});  // Or "[" would start a lambda.
  Variable& variable =
      kernel_.add({resolve(declaration.specifiers.without(dropped)),
                   declaration.before.without(dropped), resolve(after).slice(1), declaration.name});
  scopes_.back()[declaration.name] = &variable;
  describe(variable);
  return variable;
}

void Reader::declare(const Declaration& declaration, Statements& out) {
  if (caller_ != nullptr && declaration.specifiers.mentions({"thread_local"}) &&
      declaration.initialiser.empty()) {
    share_static(declaration, out);
    return;
  }
  Variable& variable = introduce(declaration);
  variable.initialiser = resolve(declaration.initialiser);
  if (variable.home != Home::fixed) variable.initialiser = hoist(variable.initialiser, out);
  describe(variable);
  out.push_back({.kind = Kind::declaration, .variable = &variable});
}

Code Reader::temporary(const Code& type, const Code& value, Statements& out) {
  Variable& variable = kernel_.add({.specifiers = type, .initialiser = "=" + value});
  describe(variable);
  out.push_back({.kind = Kind::declaration, .variable = &variable});
  return variable.mention();
}

void Reader::describe(Variable& variable) const {
  const Code &specifiers = variable.specifiers, &before = variable.before;
  variable.is_type = specifiers.mentions({"typedef"});
  variable.is_constant = variable.is_type || specifiers.mentions({"constexpr"});
  if (variable.is_constant || specifiers.mentions({"static", "thread_local", "extern"})) {
    variable.home = Home::fixed;
  }
  if (specifiers.mentions({"extern"})) throw Refusal("it has an extern declaration");
  variable.is_reference = before.mentions({"&", "&&"});
  variable.is_const = before.empty() ? specifiers.mentions({"const", "constexpr"})
                                     : before[before.size() - 1] == "const";
  variable.rank = 0;
  const std::size_t brackets = variable.after[0] == ")" && variable.is_reference ? 1 : 0;
  for (std::size_t at = brackets; variable.after[at] == "["; at = variable.after.next(at)) {
    ++variable.rank;
  }
  variable.sort = before.mentions({"*"}) ? Sort::pointer : outline_.sort_of(specifiers);
  if (specifiers.mentions({"auto"}) && before.empty()) {
    variable.sort = sort_of_value(variable.value(), outline_);
  }
  if (before.empty() && specifiers.mentions({"volatile"})) variable.sort = Sort::unknown;
}

void Reader::read_signature(const Code& arguments, Statements& out) {
  const std::vector<Code> given = arguments.list();
  std::size_t index = 0;
  for (const Code& parameter : definition_.template_parameters.list()) {
    const std::size_t name = parameter.find({"="}) - 1;
    Variable& variable = kernel_.variables.emplace_back();
    variable.name = parameter[name];
    variable.home = Home::fixed;
    variable.is_constant = true;
    variable.is_type = parameter.is(0, {"class", "typename"}) && name == 1;
    const Code argument = index < given.size() ? given[index++] : Code();
    variable.sort = outline_.sort_of(variable.is_type ? argument : parameter.slice(0, name));
    scopes_.back()[variable.name] = &variable;
  }
  scopes_.emplace_back();
  for (const Code& parameter : definition_.parameters.list()) {
    std::vector<Declaration> declared = read_declarations(parameter);
    if (declared.size() != 1 || declared[0].before.mentions({"&", "&&"})) {
      throw Refusal("the parameter `" + parameter.text() + "` is not understood");
    }
    Declaration& own = declared[0];
    const std::string given_name = own.name.empty() ? "" : "__given_" + own.name;
    kernel_.parameters = kernel_.parameters + (kernel_.parameters.empty() ? "" : ",") +
                         own.specifiers + own.before + given_name + own.after;
    if (own.name.empty()) continue;
    decay(own);
    Variable& variable = introduce(own);
    variable.initialiser = Code("= " + given_name);
    variable.is_parameter = true;
    out.push_back({.kind = Kind::declaration, .variable = &variable});
  }
}

}  // namespace ktune::plugin::host::loops
