#pragma once

#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ktune::plugin::host::loops {

/// Says why a kernel cannot be split into loops. It then runs as it is written.
class Refusal : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// One level of a recursion whose depth the source decides. It refuses before the stack could fail.
class Nesting {
 public:
  explicit Nesting(int& depth);
  Nesting(const Nesting&) = delete;
  ~Nesting() { --depth_; }

 private:
  int& depth_;
};

struct Variable;

using Choices = std::initializer_list<std::string_view>;
bool is_among(std::string_view word, Choices choices);

struct Token {
  std::string text;
  bool resolved = false;         ///< Its name has been looked up, and must not be again.
  Variable* variable = nullptr;  ///< Null unless it names one of the kernel's own.
  std::size_t offset = 0;        ///< In the text that it was read from.
};

/// A run of C++ tokens. Reading beyond either end gives an empty one.
class Code {
 public:
  Code() = default;
  /// Reads preprocessed text from `start`, without its directives.
  explicit Code(std::string_view text, std::size_t start = 0);
  explicit Code(Token token) : tokens{std::move(token)} {}

  std::size_t size() const { return tokens.size(); }
  bool empty() const { return tokens.empty(); }
  std::string_view operator[](std::size_t at) const {
    return at < size() ? std::string_view(tokens[at].text) : "";
  }
  Variable* variable(std::size_t at) const { return at < size() ? tokens[at].variable : nullptr; }

  bool is(std::size_t at, Choices choices) const { return is_among((*this)[at], choices); }
  bool is_word(std::size_t at) const;
  bool is_number(std::size_t at) const;
  /// A word that is not a member's, nor part of a qualified name.
  bool is_plain_name(std::size_t at) const;
  bool is_assignment(std::size_t at) const;
  /// Whether an operator after this token would be a binary one. True of a cast's ")" too.
  bool ends_operand(std::size_t at) const;
  bool mentions(Choices choices) const;
  /// Refuses brackets that are nested too deeply, or that do not pair up.
  void check_brackets() const;

  /// The token after `at`, or after the whole bracketed group that it opens.
  std::size_t next(std::size_t at) const;
  /// The token after the template arguments that open at `at`, or `at` if none do.
  std::size_t after_angles(std::size_t at) const;
  /// The token after the attribute that starts at `at`, or `at` if none does.
  std::size_t after_attribute(std::size_t at) const;
  /// The bracket that opens the group in which `at` lies, or which it closes. Else size().
  std::size_t opener(std::size_t at) const;
  /// The first of `choices` from `from` on that is outside further brackets. Else size().
  std::size_t find(Choices choices, std::size_t from = 0) const;

  Code slice(std::size_t begin, std::size_t end = std::string::npos) const;
  /// What is between the bracket at `open` and its partner.
  Code inside(std::size_t open) const { return slice(open + 1, next(open) - 1); }
  Code without(Choices choices) const;
  Code without_parentheses() const;
  /// Cuts at the commas outside brackets and template arguments.
  std::vector<Code> list() const;
  void replace(std::size_t begin, std::size_t end, const Code& code);
  std::string text() const;

  friend Code operator+(Code code, const Code& more);
  friend Code operator+(const Code& code, std::string_view more) { return code + Code(more); }
  friend Code operator+(std::string_view text, const Code& more) { return Code(text) + more; }

  std::vector<Token> tokens;
};

}  // namespace ktune::plugin::host::loops
