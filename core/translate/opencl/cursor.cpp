#include "core/translate/opencl/cursor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/text.hpp"

namespace ktune::detail::translate {
namespace {

constexpr int most_bracket_depth = 256;

int bracket_step(const Token& token) {
  if (token == "(" || token == "[" || token == "{") return 1;
  return token == ")" || token == "]" || token == "}" ? -1 : 0;
}

void check_pragma(const Token& pragma) {
  std::string words = lower_case(pragma.text);
  std::erase(words, ' ');
  if (words.starts_with("pack") || words.ends_with("fp_contractoff") ||
      words.find("contract(off)") != std::string::npos) {
    refuse(pragma, "#pragma " + pragma.text);
  }
}

}  // namespace

Cursor::Cursor(Tokens tokens) {
  tokens.push_back({Token::Kind::end, {}, tokens.empty() ? Place() : tokens.back().place});
  int depth = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    Token& token = tokens[i];
    depth += bracket_step(token);
    if (depth > most_bracket_depth)
      fail(token.place, fmt::format("brackets are nested more than {} deep", most_bracket_depth));
    if (token.kind == Token::Kind::pragma) {
      check_pragma(token);
      if (token.text == "nounroll") token.text = "unroll 1";
      const Token& next = tokens[i + 1];
      if (!token.text.starts_with("unroll") || (next != "for" && next != "while" && next != "do"))
        continue;
    }
    tokens_.push_back(std::move(token));
  }
}

const Token& Cursor::peek(std::size_t ahead) const {
  return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
}

const Token& Cursor::take() {
  if (peek().kind == Token::Kind::end) fail(peek().place, "the source ends too early");
  return tokens_[at_++];
}

bool Cursor::is_at(std::initializer_list<std::string_view> texts) const {
  return std::ranges::any_of(texts, [&](std::string_view text) { return peek() == text; });
}

bool Cursor::accept(std::string_view text) {
  if (peek() != text) return false;
  ++at_;
  return true;
}

void Cursor::expect(std::string_view text) {
  if (!accept(text)) fail_to_find(fmt::format("'{}'", text));
}

const Token& Cursor::expect_name() {
  if (peek().kind != Token::Kind::word) fail_to_find("a name");
  return take();
}

void Cursor::skip_brackets() {
  for (int depth = bracket_step(take()); depth > 0;) depth += bracket_step(take());
}

void Cursor::fail_to_find(std::string_view wanted) const {
  if (peek() == "^") refuse(peek(), "a block");
  fail(peek().place,
       fmt::format("expected {} before {}", wanted,
                   peek().kind == Token::Kind::end ? "the end" : "'" + peek().text + "'"));
}

// A source has no NUL.
std::string Cursor::mark(const Token& token) const {
  return '\0' + std::to_string(&token - tokens_.data()) + '\0';
}

std::string Cursor::lay_out(std::string_view text) const {
  constexpr std::uint32_t most_blank_lines = 8;
  std::string result;
  Place now;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\0') {
      result += text[at];
      if (text[at] == '\n') ++now.line;
      continue;
    }
    std::size_t index = 0;
    at = std::from_chars(&text[at + 1], text.data() + text.size(), index).ptr - text.data();
    const Place& wanted = tokens_[index].place;
    if (wanted.file == now.file && wanted.line - now.line <= most_blank_lines) {
      result.append(wanted.line - now.line, '\n');
    } else {
      result += fmt::format("\n#line {} \"{}\"\n", wanted.line, wanted.file);
    }
    now = wanted;
  }
  return result;
}

void refuse(const Token& token, std::string_view what) {
  fail(token.place,
       fmt::format("{} is outside the subset of OpenCL C that other back ends take", what));
}

}  // namespace ktune::detail::translate
