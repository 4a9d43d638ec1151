#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ktune::detail::translate {

struct Place {
  std::string_view file;
  std::uint32_t line = 0;
};

/// A preprocessing token of C or C++.
struct Token {
  enum class Kind : std::uint8_t {
    end,
    word,
    number,
    string,
    character,
    symbol,
    pragma,  ///< All that follows "#pragma". Only the preprocessor makes these.
  };

  Kind kind = Kind::end;
  std::string text;
  Place place;
  std::size_t begin = 0;  ///< Its bytes in the text that it came from.
  std::size_t end = 0;
  bool starts_line = false;
  bool follows_space = false;
  bool is_final = false;  ///< It names a macro, but must not be expanded.

  friend bool operator==(const Token& token, std::string_view other) {
    return token.kind != Kind::pragma && token.text == other;
  }
};

using Tokens = std::vector<Token>;
using TokenSpan = std::span<const Token>;

/// The most that a file may have, and a source once it is preprocessed.
inline constexpr std::size_t most_tokens = 4'000'000;

/// Takes any text with LF line ends, joins its continued lines and drops its comments.
Tokens split_tokens(std::string_view text);

/// The end of the line that starts at `first`.
std::size_t end_of_line(TokenSpan tokens, std::size_t first);

/// The tokens with a space wherever they had any.
std::string spell(TokenSpan tokens);

/// The length of a floating literal without its suffix, or 0 for an integer.
std::size_t floating_length(std::string_view number);

/// Throws what a plugin's compiler would: a PluginFailure whose text is the log.
[[noreturn]] void fail(const Place& place, std::string_view cause);

/// One level of a recursion whose depth the source decides. It fails before the stack could.
class Nesting {
 public:
  Nesting(int& depth, const Place& place, std::string_view what);
  Nesting(const Nesting&) = delete;
  ~Nesting() { --depth_; }

 private:
  int& depth_;
};

}  // namespace ktune::detail::translate
