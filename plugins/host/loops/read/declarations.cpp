#include "plugins/host/loops/read/declarations.hpp"

#include <optional>

namespace ktune::plugin::host::loops {
namespace {

std::size_t after_pointers(const Code& code, std::size_t at) {
  while (code.is(at, {"*", "&", "&&"}) || is_qualifier(code[at])) ++at;
  return at;
}

/// Reads "*name[2] = {}" or "(&name)[]".
std::optional<Declaration> read_declarator(const Code& specifiers, const Code& code) {
  std::size_t name = after_pointers(code, 0);
  const bool parenthesised = code[name] == "(";
  if (parenthesised) name = after_pointers(code, name + 1);
  const std::size_t rest = code.is_word(name) ? name + 1 : name;
  std::size_t end = rest;
  if (parenthesised && (code[end++] != ")" || code[end] != "[")) return std::nullopt;
  while (code[end] == "[" || code.after_attribute(end) != end) {
    end = std::max(code.next(end), code.after_attribute(end));
  }
  const bool bracketed = code.is(end, {"(", "{"}) && code.next(end) == code.size();
  if (end < code.size() && code[end] != "=" && !bracketed) return std::nullopt;
  return Declaration{specifiers, code.slice(0, name), code.slice(rest, end),
                     code.slice(name, rest).text(), code.slice(end)};
}

}  // namespace

bool is_qualifier(std::string_view word) {
  return is_among(word, {"const", "volatile", "static", "thread_local", "extern", "constexpr",
                         "inline", "register", "typedef", "typename", "struct", "union", "enum",
                         "class", "__restrict__", "__restrict", "__extension__"});
}

bool is_type_keyword(std::string_view word) {
  return is_among(word, {"int", "unsigned", "signed", "long", "short", "char", "bool", "float",
                         "double", "void", "auto"});
}

std::size_t after_specifiers(const Code& code) {
  bool has_type = false;
  for (std::size_t at = 0;;) {
    if (code.after_attribute(at) != at) {
      at = code.after_attribute(at);
    } else if (is_qualifier(code[at]) || is_type_keyword(code[at])) {
      has_type |= is_type_keyword(code[at++]);
    } else if (has_type || (!code.is_word(at) && code[at] != "::")) {
      return at;
    } else {
      has_type = true;
      do {
        if (code[at] == "::") ++at;
        if (code[at] == "template") ++at;
        const bool of_expression = code.is(at, {"decltype", "__typeof__"});
        at = of_expression ? code.next(at + 1) : code.after_angles(at + 1);
      } while (code[at] == "::");
    }
  }
}

bool looks_like_declaration(const Code& code) {
  if (code.is(0, {"throw", "delete", "new", "sizeof"})) return false;
  const std::size_t type = after_specifiers(code), name = after_pointers(code, type);
  if (code[0] == "void" && code[1] == "(") return false;
  if (is_type_keyword(code[0]) || (is_qualifier(code[0]) && code[0] != "__extension__")) {
    return true;
  }
  if (type == 0) return false;
  if (code[type] == "(" && code.is(type + 1, {"*", "&"}) && code[code.next(type)] == "[") {
    throw Refusal("`" + code.text() + "` may or may not be a declaration");
  }
  return code.is_word(name) &&
         (name + 1 == code.size() || code.is(name + 1, {"=", ",", "[", "(", "{", "__attribute__"}));
}

std::vector<Declaration> read_declarations(const Code& code) {
  const std::size_t type = after_specifiers(code);
  std::vector<Declaration> declarations;
  // A comma starts a declarator only if one follows. Others are between template arguments.
  for (std::size_t begin = type, at = type; at <= code.size(); ++at) {
    at = code.find({","}, at);
    const std::size_t name = after_pointers(code, at + 1);
    const bool follows = code.is_word(name) &&
                         (name + 1 == code.size() || code.is(name + 1, {"=", ",", "[", "(", "{"}));
    if (at < code.size() && !follows) {
      if (code.slice(begin, at).find({"<"}) == at - begin) return {};
      continue;
    }
    const auto declaration = read_declarator(code.slice(0, type), code.slice(begin, at));
    if (!declaration) return {};
    declarations.push_back(*declaration);
    begin = at + 1;
  }
  return declarations;
}

void decay(Declaration& parameter) {
  if (parameter.after[0] != "[") return;
  const Code rest = parameter.after.slice(parameter.after.next(0));
  parameter.before = parameter.before + (rest.empty() ? "*" : "(*");
  parameter.after = rest.empty() ? rest : ")" + rest;
}

}  // namespace ktune::plugin::host::loops
