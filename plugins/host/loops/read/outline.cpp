#include "plugins/host/loops/read/outline.hpp"

#include <algorithm>

#include "plugins/host/loops/read/declarations.hpp"

namespace ktune::plugin::host::loops {
namespace {

void note_sort(std::map<std::string, Sort, std::less<>>& sorts, std::string_view name, Sort sort) {
  const auto known = sorts.emplace(name, sort).first;
  if (known->second != sort) known->second = Sort::unknown;
}

std::size_t after_template(const Code& code, std::size_t at) {
  return code[at] == "template" ? code.after_angles(at + 1) : at;
}

}  // namespace

Outline::Outline(const Code& source) : hidden_("begin end get") {
  for (const char* name : {"size_t", "ptrdiff_t", "ushort", "uint", "ulong"}) {
    types_.emplace(name, Sort::whole);
  }
  constants_.emplace("warpSize", Sort::whole);
  borrowers_.emplace("__builtin_addressof");
  std::vector<std::string> spaces{""};
  for (std::size_t at = 0; at < source.size();) {
    const std::size_t keyword = source[at] == "inline" ? at + 1 : at;
    const std::size_t brace = source[keyword] == "namespace" ? source.find({"{", ";"}, at) : at + 2;
    if (source[brace] == "{" && source.is(keyword, {"namespace", "extern"})) {
      const bool named = source[keyword] == "namespace" && brace > keyword + 1;
      spaces.push_back(spaces.back() + (named ? source.slice(at, brace).text() + " " : ""));
      at = brace + 1;
    } else if (source[at] == "}") {
      if (spaces.size() > 1) spaces.pop_back();
      ++at;
    } else {
      at = read_item(source, at, spaces.back());
    }
  }
  hidden_reach_ = reach(hidden_);
  if (!hidden_reach_.contains("operator")) return;
  // A constant of a class may give another value each time that it is converted.
  for (const auto& [name, sort] : constants_) {
    if (sort == Sort::unknown) mutables_.insert(name);
  }
}

/// Returns where the next item starts.
std::size_t Outline::read_item(const Code& source, std::size_t begin, const std::string& space) {
  std::size_t parameters = 0, at = after_template(source, begin);
  bool assigns = false, is_operator = false;
  for (; at < source.size() && source[at] != ";"; at = source.next(at)) {
    is_operator |= source[at] == "operator";
    assigns |= source[at] == "=" && !is_operator;
    const bool is_operand =
        source.after_attribute(at - 1) != at - 1 || source[at - 1] == "decltype";
    if (source[at] == "(" && parameters == 0 && !is_operand) parameters = at;
    if (source[at] == "{" && parameters != 0 && !assigns) break;
  }
  const Code item = source.slice(begin, source.next(at));
  note_references(item);
  const bool is_prototype =
      parameters != 0 && (source.is_word(parameters + 1) || source[parameters + 1] == ")");
  if (source[at] == "{" && is_operator) {
    hide(item);
  } else if (source[at] == "{") {
    note_function(item, parameters - begin, space);
  } else if (!is_prototype || item.mentions({"=", "{", "typedef"})) {
    note_other(item);
  }
  return source.next(at);
}

void Outline::note_function(const Code& item, std::size_t parameters, const std::string& space) {
  const std::size_t start = after_template(item, 0), name = parameters - 1;
  std::size_t body = item.next(parameters);
  while (item[body] == "noexcept" || item.after_attribute(body) != body) {
    body = std::max(body + 1, item.after_attribute(body));
  }
  if (!item.is_plain_name(name) || item[body] != "{") {
    for (std::size_t at = start; at < parameters; ++at) specialised_.emplace(item[at]);
    return item.is(body, {"{", "->", ":", "const"}) ? hide(item) : note_other(item);
  }
  functions_.emplace(item[name], Definition{std::string(item[name]), space, start > 0,
                                            start > 0 ? item.slice(2, start - 1) : Code(),
                                            item.slice(start, name), item.inside(parameters),
                                            item.inside(body), item.tokens.back().offset + 1});
}

void Outline::hide(const Code& item) { hidden_ = std::move(hidden_) + item; }

void Outline::note_other(const Code& item) {
  hide(item);
  const std::size_t start = after_template(item, 0);
  if (item[start] == "using" && item[start + 2] == "=") {
    note_sort(types_, item[start + 1], sort_of(item.slice(start + 3, item.size() - 1)));
  } else {
    note_variables(item.slice(start, item.size() - 1));
  }
  for (std::size_t at = item.find({"{"}); at < item.size(); ++at) {
    if (item.is_word(at) && item[at + 1] == "[") array_members_.emplace(item[at]);
    if (item[at] != "static") continue;
    const Code member = item.slice(at, item.find({";", "("}, at));
    if (item[at + member.size()] == ";") note_variables(member);
  }
}

void Outline::note_variables(const Code& item) {
  const std::vector<Declaration> declarations = read_declarations(item);
  for (const Declaration& declared : declarations) {
    const bool plain = declared.before.empty() && declared.after.empty();
    const Sort sort = plain ? sort_of(declared.specifiers) : Sort::unknown;
    const Code& last = declared.before.empty() ? declared.specifiers : declared.before;
    if (item.mentions({"typedef"})) {
      note_sort(types_, declared.name, sort);
    } else if (last.mentions({"const"}) || declared.specifiers.mentions({"constexpr"})) {
      note_sort(constants_, declared.name, sort);
    } else {
      mutables_.insert(declared.name);
    }
  }
  if (!declarations.empty() || item.mentions({"typedef", "using", "static_assert"})) return;
  // Such as "struct {...} a, b". Any word outside braces may be a variable.
  for (std::size_t at = 0; at < item.size(); at += item[at] == "{" ? item.next(at) - at : 1) {
    const bool is_known = is_type_keyword(item[at]) || is_qualifier(item[at]) || is_type(item[at]);
    if (item.is_word(at) && !is_known && !item.is(at + 1, {"{", ":"})) mutables_.emplace(item[at]);
  }
}

void Outline::note_references(const Code& item) {
  const auto note = [&](std::string_view name, const Code& part) {
    if (borrows_any(part.slice(0, after_specifiers(part)))) borrowers_.emplace(name);
    if (!part.mentions({"&", "&&"})) return;
    borrowers_.emplace(name);
    if (part[0] != "const" || part.mentions({"*"})) changers_.emplace(name);
  };
  for (std::size_t at = 0; at < item.size(); ++at) {
    if (item.is(at, {"struct", "class"}) && item.is(at + 2, {"{", ":"})) {
      const std::size_t brace = item.find({"{"}, at);
      const Code members = item.inside(brace);
      if (members.mentions({"&"}) || borrows_any(item.slice(at, item.next(brace))))
        borrowers_.emplace(item[at + 1]);
    }
    if (item.is(at, {"typedef", "using"})) {
      const Code alias = item.slice(at, item.find({";"}, at));
      const std::string_view name = alias[item[at] == "using" ? 1 : alias.size() - 1];
      if (alias.mentions({"&"}) || borrows_any(alias)) borrowers_.emplace(name);
    }
    const bool declares = item[at + 1] == "(" && item.is_word(at) &&
                          !item.is(at, {"if", "while", "for", "switch", "return"}) &&
                          !item.is(at - 1, {"(", ",", "=", "return", ".", "->"});
    if (!declares) continue;
    for (const Code& parameter : item.inside(at + 1).list()) {
      // An argument in a call, such as "&x" or "x & 1", is no reference parameter.
      const std::size_t type = after_specifiers(parameter);
      if (type > 0 && !parameter.is_number(type + 1)) note(item[at], parameter);
    }
  }
}

bool Outline::borrows_any(const Code& code) const {
  return std::ranges::any_of(code.tokens, [&](const Token& token) {
    const Variable* local = token.variable;
    return local != nullptr ? local->is_type && local->sort == Sort::unknown : borrows(token.text);
  });
}

const Definition* Outline::only_definition(std::string_view name) const {
  const bool is_alone = functions_.count(name) == 1 && !specialised_.contains(name);
  return is_alone ? &functions_.find(name)->second : nullptr;
}

bool Outline::is_defined_between(std::string_view name, std::size_t first, std::size_t last) const {
  const auto [begin, end] = functions_.equal_range(name);
  return std::any_of(begin, end, [&](const auto& function) {
    return function.second.end > first && function.second.end < last;
  });
}

Sort Outline::sort_of(const Code& specifiers) const {
  Sort sort = Sort::whole;
  for (std::size_t at = 0; at < specifiers.size(); ++at) {
    const std::string_view word = specifiers[at];
    if (const Variable* local = specifiers.variable(at)) {
      sort = local->is_type && local->rank == 0 ? local->sort : Sort::unknown;
    } else if (is_among(word, {"float", "double"})) {
      sort = Sort::real;
    } else if (const auto known = types_.find(word); known != types_.end()) {
      sort = known->second;
    } else if (is_among(word, {"void", "auto"}) ||
               !(is_type_keyword(word) || is_qualifier(word) || is_among(word, {"std", "::"}))) {
      return Sort::unknown;
    }
  }
  return specifiers.empty() ? Sort::unknown : sort;
}

bool Outline::is_whole_constant(std::string_view name) const {
  const auto known = constants_.find(name);
  return known != constants_.end() && known->second == Sort::whole && !is_mutable(name);
}

}  // namespace ktune::plugin::host::loops
