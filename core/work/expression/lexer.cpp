#include "core/work/expression/lexer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/text.hpp"

namespace ktune::detail::expr {
namespace {

// Python's other reserved words, such as "lambda", come out as names and fail as such.
constexpr std::string_view keywords[] = {"and", "or", "not", "in", "is", "if", "else", "for"};
// "&&" and "||" are tokens only so that the parser can say what to write instead.
constexpr std::string_view pairs[] = {"**", "//", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};

/// What from_chars takes: no underscores and no plus. Empty if either is misplaced.
std::string plain_digits(std::string_view text, int base) {
  const auto digit_at = [&](std::size_t i) {
    return i < text.size() && (is_digit(text[i]) || (base == 16 && text[i] != '_'));
  };
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::string digits;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '_') {
      digits += text[i];
    } else if (i == 0 || !digit_at(i - 1) || !digit_at(i + 1)) {
      return {};
    }
  }
  return digits;
}

int base_of(std::string_view text) {
  if (text.size() < 2 || text[0] != '0') return 10;
  if (text[1] == 'x' || text[1] == 'X') return 16;
  if (text[1] == 'o' || text[1] == 'O') return 8;
  return text[1] == 'b' || text[1] == 'B' ? 2 : 10;
}

Token number(std::string_view rest) {
  const int base = base_of(rest);
  std::size_t end = 1;
  for (; end < rest.size(); ++end) {
    const bool in_exponent = base == 10 && (rest[end - 1] == 'e' || rest[end - 1] == 'E');
    const char c = rest[end];
    const bool is_sign = in_exponent && (c == '+' || c == '-');
    if (!is_word_character(c) && c != '.' && !is_sign) break;
  }
  const auto text = rest.substr(0, end);
  if (base != 10) {
    const auto value = read_integer(text.substr(text.find('_') == 2 ? 3 : 2), base);
    if (value) return {Token::Kind::literal, text, make_integer(*value)};
  } else if (text.find_first_of(".eE") != std::string_view::npos) {
    if (const auto value = read_real(text)) return {Token::Kind::literal, text, make_real(*value)};
  } else if (const auto value = read_integer(text, 10); value && (text[0] != '0' || *value == 0)) {
    return {Token::Kind::literal, text, make_integer(*value)};
  }
  throw Fault(fmt::format("{} is not a valid number", text));
}

Token string(std::string_view rest, std::string& contents) {
  constexpr std::string_view escapes = "\\'\"nrt";
  constexpr std::string_view meanings = "\\'\"\n\r\t";
  for (std::size_t i = 1; i < rest.size() && rest[i] != '\n'; ++i) {
    if (rest[i] == rest[0]) {
      return {Token::Kind::literal, rest.substr(0, i + 1), make_text(contents)};
    }
    if (rest[i] != '\\') {
      contents += rest[i];
    } else if (++i < rest.size()) {
      const auto escape = escapes.find(rest[i]);
      if (escape == std::string_view::npos) throw Fault("a string has an unsupported escape");
      contents += meanings[escape];
    }
  }
  throw Fault("a string is not closed");
}

Token word(std::string_view rest) {
  const auto text =
      rest.substr(0, std::ranges::find_if_not(rest, is_word_character) - rest.begin());
  if (text == "True" || text == "False") {
    return {Token::Kind::literal, text, make_boolean(text == "True")};
  }
  return {std::ranges::count(keywords, text) != 0 ? Token::Kind::symbol : Token::Kind::name, text};
}

Token next_token(std::string_view rest, std::deque<std::string>& texts) {
  const char c = rest[0];
  if (is_digit(c) || (c == '.' && rest.size() > 1 && is_digit(rest[1]))) return number(rest);
  if (is_word_character(c)) return word(rest);
  if (c == '"' || c == '\'') return string(rest, texts.emplace_back());
  if (c < '!' || c > '~') throw Fault("only a string may hold a character that is not plain ASCII");
  const bool is_pair = std::ranges::count(pairs, rest.substr(0, 2)) != 0;
  return {Token::Kind::symbol, rest.substr(0, is_pair ? 2 : 1)};
}

template <class Number, class... Base>
std::optional<Number> convert(const std::string& digits, Base... base) {
  Number value{};
  const char* end = digits.data() + digits.size();
  const auto result = std::from_chars(digits.data(), end, value, base...);
  if (digits.empty() || result.ptr != end) return std::nullopt;
  if (result.ec != std::errc()) throw Fault(fmt::format("{} does not fit in 64 bits", digits));
  return value;
}

}  // namespace

std::optional<std::int64_t> read_integer(std::string_view digits, int base) {
  return convert<std::int64_t>(plain_digits(digits, base), base);
}

std::optional<double> read_real(std::string_view digits) {
  return convert<double>(plain_digits(digits, 10));
}

std::vector<Token> tokenize(std::string_view text, std::deque<std::string>& texts) {
  std::vector<Token> tokens;
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (text.empty()) break;
    try {
      tokens.push_back(next_token(text, texts));
    } catch (const Fault& fault) {
      throw Fault(fault.what(), text);
    }
    text.remove_prefix(tokens.back().text.size());
  }
  tokens.push_back({Token::Kind::end, text});
  return tokens;
}

}  // namespace ktune::detail::expr
