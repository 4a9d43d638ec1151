#include "core/translate/tokens.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "core/runtime/device/backend.hpp"

namespace ktune::detail::translate {
namespace {

// The longest first.
constexpr std::string_view long_symbols[] = {"<<=", ">>=", "...", "->", "++", "--", "<<", ">>",
                                             "<=",  ">=",  "==",  "!=", "&&", "||", "+=", "-=",
                                             "*=",  "/=",  "%=",  "&=", "|=", "^=", "##"};
constexpr std::string_view raw_prefixes[] = {"R\"", "LR\"", "uR\"", "UR\"", "u8R\""};

bool is_name_character(char c) {
  return is_word_character(c) || c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

std::size_t length_through(std::string_view text, std::string_view end, std::size_t from) {
  const std::size_t found = text.find(end, from);
  return found == std::string_view::npos ? text.size() : found + end.size();
}

std::size_t space_length(std::string_view text) {
  if (text.starts_with("/*")) return length_through(text, "*/", 2);
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  return static_cast<unsigned char>(text[0]) <= ' ' ? 1 : 0;
}

std::size_t number_length(std::string_view text) {
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool signs_exponent =
        (c == '+' || c == '-') && contains(std::string_view("eEpP"), text[length - 1]);
    const bool separates = c == '\'' && length + 1 < text.size() && is_digit(text[length + 1]);
    if (!is_word_character(c) && c != '.' && !signs_exponent && !separates) break;
  }
  return length;
}

std::pair<Token::Kind, std::size_t> first_token(std::string_view text) {
  using enum Token::Kind;
  if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]))) {
    return {number, number_length(text)};
  }
  for (const std::string_view prefix : raw_prefixes) {
    const std::size_t open = text.starts_with(prefix) ? text.substr(0, 21).find('(') : text.npos;
    if (open == text.npos) continue;
    const std::string_view tag = text.substr(prefix.size(), open - prefix.size());
    return {string, length_through(text, fmt::format("){}\"", tag), open)};
  }
  if (is_name_character(text[0])) {
    return {word, std::ranges::find_if_not(text, is_name_character) - text.begin()};
  }
  // A quote that its line does not close, as in prose under "#if 0", stands alone.
  const bool is_quote = text[0] == '"' || text[0] == '\'';
  for (std::size_t i = 1; is_quote && i < text.size() && text[i] != '\n'; ++i) {
    if (text[i] == text[0]) return {text[0] == '"' ? string : character, i + 1};
    if (text[i] == '\\') ++i;
  }
  for (const std::string_view known : long_symbols) {
    if (text.starts_with(known)) return {symbol, known.size()};
  }
  return {symbol, 1};
}

/// A unit's files start by giving their names.
[[noreturn]] void fail_on_length(std::string_view text) {
  constexpr std::string_view naming = "#line 1 \"";
  const std::size_t found = text.rfind(naming);
  const std::string_view rest =
      found == text.npos ? "<source>" : text.substr(found + naming.size());
  fail({rest.substr(0, rest.find_first_of("\"\n")), 1},
       fmt::format("a file that is translated or converted may have at most {} tokens",
                   most_tokens));
}

}  // namespace

Tokens split_tokens(std::string_view text) {
  std::string joined;
  // Where in `joined` a continuation was dropped, and how many bytes had been by then.
  std::vector<std::pair<std::size_t, std::size_t>> drops{{0, 0}};
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t next = text[at] == '\\' ? text.find_first_not_of(" \t", at + 1) : text.npos;
    if (next != text.npos && text[next] == '\n') {
      at = next;
      drops.emplace_back(joined.size(), at + 1 - joined.size());
    } else {
      joined += text[at];
    }
  }
  auto origin_of = [&drops, drop = std::size_t{0}](std::size_t at) mutable {
    while (drop + 1 < drops.size() && drops[drop + 1].first <= at) ++drop;
    return at + drops[drop].second;
  };

  Tokens tokens;
  Token next{.place = {{}, 1}, .starts_line = true};
  for (std::size_t at = 0; at < joined.size();) {
    const std::string_view rest = std::string_view(joined).substr(at);
    if (const std::size_t length = space_length(rest)) {
      next.starts_line = next.starts_line || rest[0] == '\n';
      next.follows_space = true;
      at += length;
      continue;
    }
    const auto [kind, length] = first_token(rest);
    next.place.line += static_cast<std::uint32_t>(
        std::ranges::count(text.substr(next.begin, origin_of(at) - next.begin), '\n'));
    next.kind = kind;
    next.text = rest.substr(0, length);
    next.begin = origin_of(at);
    at += length;
    next.end = origin_of(at - 1) + 1;
    if (tokens.size() == most_tokens) fail_on_length(text.substr(0, next.begin));
    tokens.push_back(next);
    next.starts_line = next.follows_space = false;
  }
  return tokens;
}

std::size_t end_of_line(TokenSpan tokens, std::size_t first) {
  std::size_t end = first + 1;
  while (end < tokens.size() && !tokens[end].starts_line) ++end;
  return end;
}

std::string spell(TokenSpan tokens) {
  std::string text;
  for (const Token& token : tokens) {
    if (token.follows_space && !text.empty()) text += ' ';
    text += token.text;
  }
  return text;
}

std::size_t floating_length(std::string_view number) {
  const bool is_hex = number.starts_with("0x") || number.starts_with("0X");
  std::size_t at = number.find_first_not_of(is_hex ? "0123456789abcdefABCDEFxX.'" : "0123456789.'");
  at = std::min(at, number.size());
  if (at == number.size() || !contains(std::string_view(is_hex ? "pP" : "eE"), number[at])) {
    return !is_hex && contains(number.substr(0, at), '.') ? at : 0;
  }
  return std::min(number.find_first_not_of("+-0123456789", at + 1), number.size());
}

void fail(const Place& place, std::string_view cause) {
  throw PluginFailure(KTUNE_ERROR_COMPILE,
                      fmt::format("{}:{}: error: {}", place.file, place.line, cause));
}

Nesting::Nesting(int& depth, const Place& place, std::string_view what) : depth_(depth) {
  constexpr int deepest = 1000;
  if (depth_ == deepest) fail(place, fmt::format("{} nested more than {} deep", what, deepest));
  ++depth_;
}

}  // namespace ktune::detail::translate
