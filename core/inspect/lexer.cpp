#include "core/inspect/lexer.hpp"

#include <algorithm>
#include <string>

#include "core/base/text.hpp"

namespace ktune::detail::inspect {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_name_character(char c) {
  return is_word_character(c) || c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

std::size_t through(std::string_view text, std::string_view end, std::size_t from) {
  const auto found = text.find(end, from);
  return found == npos ? text.size() : found + end.size();
}

std::size_t splice_length(std::string_view text) {
  if (!text.starts_with('\\')) return 0;
  const auto end = text.find_first_not_of(" \t\r", 1);
  return end != npos && text[end] == '\n' ? end + 1 : 0;
}

/// The length of the space, comment or spliced line end that the text starts with.
std::size_t blank_length(std::string_view text) {
  if (text.starts_with("/*")) return through(text, "*/", 2);
  if (text.starts_with("\xEF\xBB\xBF")) return 3;
  if (!text.starts_with("//")) {
    return static_cast<unsigned char>(text[0]) <= ' ' ? 1 : splice_length(text);
  }
  std::size_t end = 2;
  while (end < text.size() && text[end] != '\n') {
    end += std::max<std::size_t>(1, splice_length(text.substr(end)));
  }
  return end;
}

/// A quote that its line does not close, as in prose under "#if 0", stands alone.
std::size_t quoted_length(std::string_view text) {
  for (std::size_t i = 1; i < text.size() && text[i] != '\n'; ++i) {
    if (text[i] == text[0]) return i + 1;
    if (text[i] == '\\') ++i;
  }
  return 1;
}

std::size_t token_length(std::string_view text) {
  if (text[0] == '"' || text[0] == '\'') return quoted_length(text);
  if (text.starts_with("::") || text.starts_with("##")) return 2;
  if (text.starts_with("R\"")) {
    const auto open = text.substr(0, 19).find('(');
    if (open != npos) return through(text, ')' + std::string(text.substr(2, open - 2)) + '"', open);
  }
  const auto continues = [&](char c) {
    return is_name_character(c) || (is_digit(text[0]) && (c == '.' || c == '\''));
  };
  return std::max<std::size_t>(1, std::ranges::find_if_not(text, continues) - text.begin());
}

bool opens(const Token& token) { return token == "(" || token == "[" || token == "{"; }
bool closes(const Token& token) { return token == ")" || token == "]" || token == "}"; }

}  // namespace

bool Token::is_identifier() const {
  return is_name_character(text[0]) && !is_digit(text[0]) && !text.starts_with("R\"");
}

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  bool starts_line = true;
  while (!text.empty()) {
    std::size_t length = blank_length(text);
    if (length == 0) {
      length = token_length(text);
      tokens.push_back({text.substr(0, length), starts_line});
      starts_line = false;
    } else if (text[0] == '\n') {
      starts_line = true;
    }
    text.remove_prefix(length);
  }
  return tokens;
}

std::string_view text_of(Tokens tokens) {
  if (tokens.empty()) return {};
  return {tokens.front().text.begin(), tokens.back().text.end()};
}

std::size_t closer(Tokens tokens, std::size_t open) {
  const bool angled = tokens[open] == "<";
  int brackets = 0;
  int angles = 0;
  for (std::size_t i = open; i < tokens.size(); ++i) {
    if (opens(tokens[i])) ++brackets;
    if (closes(tokens[i])) --brackets;
    if (angled && brackets == 0 && tokens[i] == "<") ++angles;
    if (angled && brackets == 0 && tokens[i] == ">") --angles;
    if (brackets == 0 && angles == 0) return i;
  }
  return tokens.size();
}

std::vector<Tokens> list_items(Tokens tokens, std::size_t open) {
  if (open >= tokens.size()) return {};
  const std::size_t end = closer(tokens, open);
  std::vector<Tokens> arguments;
  for (std::size_t begin = open + 1, i = begin; i <= end; ++i) {
    if (i == end || tokens[i] == ",") {
      arguments.push_back(tokens.subspan(begin, i - begin));
      begin = i + 1;
    } else if (opens(tokens[i]) || (tokens[open] == "<" && tokens[i] == "<")) {
      i = closer(tokens, i);
    }
  }
  return arguments;
}

}  // namespace ktune::detail::inspect
