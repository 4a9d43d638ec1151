#include "plugins/host/compile/tokens.hpp"

#include <algorithm>

namespace ktune::plugin::host {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_word_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || is_digit(letter) ||
         letter == '_' || letter == '$' || static_cast<unsigned char>(letter) >= 0x80;
}

std::size_t quoted_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != text[0] && text[at] != '\n')
    at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

std::size_t word_length(std::string_view text) {
  const bool number = is_digit(text[0]);
  std::size_t at = 1;
  while (at < text.size() && (is_word_letter(text[at]) || (number && text[at] == '\''))) ++at;

  const std::string_view word = text.substr(0, at);
  const bool raw = word == "R" || word == "LR" || word == "uR" || word == "UR" || word == "u8R";
  if (!raw || !text.substr(at).starts_with('"')) return at;
  std::string end(1, ')');
  end.append(text.substr(at + 1, text.find('(') - at - 1)).push_back('"');
  return std::min(text.find(end, at), text.size()) + end.size();
}

/// May be more than is left. ">>" is two tokens, as it may close two templates.
std::size_t token_length(std::string_view text) {
  if (is_word_letter(text[0])) return word_length(text);
  if (text[0] == '"' || text[0] == '\'') return quoted_length(text);
  if (text.starts_with("<<=") || text.starts_with(">>=")) return 3;
  const bool pair = text.starts_with("::") || text.starts_with("->") || text.starts_with("<<") ||
                    (text.substr(1).starts_with('=') &&
                     std::string_view("+-*/%&|^<>=!").find(text[0]) != std::string_view::npos);
  return pair ? 2 : 1;
}

}  // namespace

Tokens::Tokens(std::string_view text, std::size_t start) : text_(text) {
  for (std::size_t at = start; at < text.size();) {
    if (text[at] == '#') {
      at = text.find('\n', at);
    } else if (static_cast<unsigned char>(text[at]) <= ' ') {
      ++at;
    } else {
      tokens_.push_back(text.substr(at, token_length(text.substr(at))));
      at += tokens_.back().size();
    }
  }
}

bool Tokens::is_any(std::size_t at, std::initializer_list<std::string_view> choices) const {
  return std::ranges::find(choices, (*this)[at]) != choices.end();
}

bool Tokens::is_word(std::size_t at) const {
  return at < size() && is_word_letter(tokens_[at][0]) && !is_digit(tokens_[at][0]) &&
         tokens_[at].find('"') == std::string_view::npos;
}

std::size_t Tokens::next(std::size_t at) const {
  int depth = 0;
  do {
    if (is_any(at, {"(", "[", "{"})) ++depth;
    if (is_any(at, {")", "]", "}"})) --depth;
    ++at;
  } while (depth > 0 && at < size());
  return at;
}

std::size_t Tokens::skip_attribute(std::size_t at) const {
  if (is_any(at, {"__attribute__", "__attribute", "alignas", "_Alignas"})) return next(at + 1);
  return (*this)[at] == "[" && (*this)[at + 1] == "[" ? next(at) : at;
}

std::string Tokens::join(std::size_t begin, std::size_t end) const {
  std::string text;
  for (std::size_t at = begin; at < std::min(end, size()); ++at) {
    const std::string_view before = (*this)[at - 1];
    // Touching tokens stay so, as "&&" and "1.5" are several here.
    if (at > begin && before.data() + before.size() != tokens_[at].data()) text += ' ';
    text += tokens_[at];
  }
  return text;
}

void Tokens::erase(std::size_t begin, std::size_t end) {
  for (std::size_t at = begin; at < end; ++at) {
    std::string blank((*this)[at]);
    std::ranges::replace_if(blank, [](char letter) { return letter != '\n'; }, ' ');
    replace(at, std::move(blank));
  }
}

std::string Tokens::edited_text() const {
  std::string text;
  std::size_t copied = 0;
  for (const auto& [at, edit] : edits_) {
    if (at >= size()) break;
    const auto offset = static_cast<std::size_t>(tokens_[at].data() - text_.data());
    text.append(text_.substr(copied, offset - copied)).append(edit.before).append(edit.replacement);
    copied = offset + (edit.replacement.empty() ? 0 : tokens_[at].size());
  }
  return text.append(text_.substr(copied));
}

}  // namespace ktune::plugin::host
