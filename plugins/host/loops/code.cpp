#include "plugins/host/loops/code.hpp"

#include <algorithm>
#include <cctype>

#include "plugins/host/compile/tokens.hpp"

namespace ktune::plugin::host::loops {
namespace {

bool starts_number(std::string_view text) {
  if (text.starts_with('.')) text.remove_prefix(1);
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

bool starts_word(std::string_view text) {
  if (text.empty() || starts_number(text)) return false;
  const auto first = static_cast<unsigned char>(text[0]);
  return first >= 0x80 || first == '_' || first == '$' || std::isalpha(first) != 0;
}

/// Whether two pieces that touch are one token. Tokens cuts more finely than C++ does.
bool belong_together(const std::string& first, std::string_view second) {
  if (starts_number(first)) {
    const bool exponent = std::string_view("eEpP").find(first.back()) != std::string_view::npos;
    return second == "." || starts_word(second) || starts_number(second) ||
           (exponent && is_among(second, {"+", "-"}));
  }
  if (first == "." && starts_number(second)) return true;
  if (is_among(first, {"L", "u", "U", "u8"})) return second[0] == '"' || second[0] == '\'';
  return is_among(first + std::string(second),
                  {"++", "--", "&&", "||", ">>", "..", "...", ".*", "->*"});
}

[[noreturn]] void refuse_depth(std::size_t deepest) {
  throw Refusal("it is nested more than " + std::to_string(deepest) + " deep");
}

}  // namespace

Nesting::Nesting(int& depth) : depth_(depth) {
  constexpr int deepest = 1000;
  if (depth_ == deepest) refuse_depth(deepest);
  ++depth_;
}

bool is_among(std::string_view word, Choices choices) {
  return std::ranges::find(choices, word) != choices.end();
}

Code::Code(std::string_view text, std::size_t start) {
  const Tokens pieces(text, start);
  for (std::size_t at = 0; at < pieces.size(); ++at) {
    const auto offset = static_cast<std::size_t>(pieces[at].data() - text.data());
    if (!empty() && tokens.back().offset + tokens.back().text.size() == offset &&
        belong_together(tokens.back().text, pieces[at])) {
      tokens.back().text += pieces[at];
    } else {
      tokens.push_back({.text = std::string(pieces[at]), .offset = offset});
    }
  }
}

bool Code::is_word(std::size_t at) const {
  return starts_word((*this)[at]) && !(*this)[at].ends_with('"') && !(*this)[at].ends_with('\'');
}

bool Code::is_number(std::size_t at) const { return starts_number((*this)[at]); }

bool Code::is_plain_name(std::size_t at) const {
  return is_word(at) && !is(at - 1, {".", "->", "::"}) && (*this)[at + 1] != "::";
}

bool Code::is_assignment(std::size_t at) const {
  return (*this)[at].ends_with('=') && !is(at, {"==", "!=", "<=", ">="});
}

bool Code::ends_operand(std::size_t at) const {
  return is_word(at) || is_number(at) || is(at, {")", "]", "}"}) || (*this)[at].ends_with('"') ||
         (*this)[at].ends_with('\'');
}

bool Code::mentions(Choices choices) const {
  return std::ranges::any_of(tokens,
                             [&](const Token& token) { return is_among(token.text, choices); });
}

void Code::check_brackets() const {
  constexpr std::size_t deepest = 256;  // Reading copies what is inside, at each level.
  constexpr std::string_view openers = "([{", closers = ")]}";
  std::string awaited;
  for (const Token& token : tokens) {
    if (const std::size_t kind = openers.find(token.text[0]); kind != openers.npos) {
      if (awaited.size() == deepest) refuse_depth(deepest);
      awaited += closers[kind];
    } else if (closers.find(token.text[0]) != closers.npos) {
      if (!awaited.ends_with(token.text[0])) throw Refusal("its brackets do not pair up");
      awaited.pop_back();
    }
  }
  if (!awaited.empty()) throw Refusal("its brackets do not pair up");
}

std::size_t Code::next(std::size_t at) const {
  int depth = 0;
  do {
    const std::string_view token = (*this)[at++];
    if (token.size() != 1) continue;
    if (token[0] == '(' || token[0] == '[' || token[0] == '{') ++depth;
    if (token[0] == ')' || token[0] == ']' || token[0] == '}') --depth;
  } while (depth > 0 && at < size());
  return at;
}

std::size_t Code::after_angles(std::size_t at) const {
  if ((*this)[at] != "<") return at;
  int depth = 0;
  for (std::size_t end = at; end < size() && !is(end, {";", ")", "]", "}", "{"}); end = next(end)) {
    if ((*this)[end] == "<") ++depth;
    if (is(end, {">", ">>"})) depth -= static_cast<int>((*this)[end].size());
    if (depth <= 0) return end + 1;
  }
  return at;
}

std::size_t Code::after_attribute(std::size_t at) const {
  if (is(at, {"__attribute__", "__attribute", "alignas"})) return next(at + 1);
  return (*this)[at] == "[" && (*this)[at + 1] == "[" ? next(at) : at;
}

std::size_t Code::opener(std::size_t at) const {
  for (int depth = 0; at-- > 0;) {
    if (is(at, {")", "]", "}"})) ++depth;
    if (is(at, {"(", "[", "{"}) && depth-- == 0) return at;
  }
  return size();
}

std::size_t Code::find(Choices choices, std::size_t from) const {
  while (from < size() && !is(from, choices)) from = next(from);
  return std::min(from, size());
}

Code Code::slice(std::size_t begin, std::size_t end) const {
  Code part;
  for (std::size_t at = begin; at < std::min(end, size()); ++at) part.tokens.push_back(tokens[at]);
  return part;
}

Code Code::without(Choices choices) const {
  Code rest = *this;
  std::erase_if(rest.tokens, [&](const Token& token) { return is_among(token.text, choices); });
  return rest;
}

Code Code::without_parentheses() const {
  return (*this)[0] == "(" && next(0) == size() ? inside(0).without_parentheses() : *this;
}

std::vector<Code> Code::list() const {
  std::vector<Code> items;
  for (std::size_t begin = 0, at = 0; begin < size();) {
    if (at >= size() || (*this)[at] == ",") {
      items.push_back(slice(begin, at));
      begin = ++at;
    } else {
      const bool may_be_template = is_word(at - 1) && variable(at - 1) == nullptr &&
                                   (*this)[at - 2] != "." && after_angles(at) != at;
      at = may_be_template ? after_angles(at) : next(at);
    }
  }
  return items;
}

void Code::replace(std::size_t begin, std::size_t end, const Code& code) {
  *this = slice(0, begin) + code + slice(end);
}

std::string Code::text() const {
  std::string joined;
  for (const Token& token : tokens) joined.append(joined.empty() ? "" : " ").append(token.text);
  return joined;
}

Code operator+(Code code, const Code& more) {
  code.tokens.insert(code.tokens.end(), more.tokens.begin(), more.tokens.end());
  return code;
}

}  // namespace ktune::plugin::host::loops
