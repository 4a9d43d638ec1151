#pragma once

// A file's tokens and directives, on every branch of every #if, from Clang's lexer.

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace ktune::detail::frontend {

using Words = std::set<std::string, std::less<>>;

struct Token {
  std::string text;  ///< With joined lines put together.
  std::size_t begin = 0;
  std::size_t end = 0;
  bool is_word = false;
  bool starts_line = false;
  bool is_hash = false;
};

std::vector<Token> tokens_of(const std::string& text);

struct Outline {
  struct Directive {
    std::string keyword;
    std::vector<Token> operands;
    std::size_t begin = 0;
    std::size_t end = 0;    ///< Of its last token.
    std::size_t depth = 0;  ///< How many #if are open after it.
    /// A #define or #undef under an #if that tests the same name. That is how a source gives a
    /// macro a default or a limit, and so it is left alone.
    bool is_guarded = false;

    bool is_condition() const { return keyword.starts_with("if") || keyword.starts_with("el"); }
    bool is_include() const { return keyword.starts_with("include") || keyword == "import"; }
    bool is_about(std::string_view name) const;
    /// Whether it is the source's own value for the name, which a macro of ktune's replaces.
    bool sets(std::string_view name) const {
      return keyword == "define" && is_about(name) && !is_guarded;
    }
    /// What follows the name in a #define.
    std::string body(const std::string& text) const {
      return operands.size() < 2 ? "" : text.substr(operands[1].begin, end - operands[1].begin);
    }
    /// What an include names, if that is in quotes or brackets.
    std::string header() const;
  };

  explicit Outline(const std::string& text);

  bool tests(std::string_view name) const { return tested.contains(name); }
  bool sets(std::string_view name) const;

  std::vector<Directive> directives;
  std::size_t code_begin;  ///< Where the first token outside a directive is.
  Words words;
  Words typedefs;  ///< The last names of those without braces.
  Words tested;    ///< By conditions.
};

}  // namespace ktune::detail::frontend
