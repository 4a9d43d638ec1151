#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace ktune::detail::inspect {

/// A token before preprocessing. Of the operators, only "::" and "##" have several characters.
struct Token {
  std::string_view text;
  bool starts_line = false;

  bool is_identifier() const;
  friend bool operator==(const Token& token, std::string_view other) { return token.text == other; }
};

using Tokens = std::span<const Token>;

/// Takes any text, and drops its comments. The tokens point into it.
std::vector<Token> tokenize(std::string_view text);

/// The text of a token, or nothing past the end.
inline std::string_view text_at(Tokens tokens, std::size_t index) {
  return index < tokens.size() ? tokens[index].text : std::string_view();
}

/// The text from the first token to the last.
std::string_view text_of(Tokens tokens);

/// The index of what closes the '(', '[', '{' or '<' at `open`, or the size if nothing does.
std::size_t closer(Tokens tokens, std::size_t open);

/// The parts between the commas of the list whose '(' or '<' is at `open`. Empty past the end.
std::vector<Tokens> list_items(Tokens tokens, std::size_t open);

}  // namespace ktune::detail::inspect
