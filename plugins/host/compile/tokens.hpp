#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ktune::plugin::host {

/// The tokens of preprocessed C or C++, without its directives, and edits to them. The text need
/// not be valid: finding its errors is left to the compiler.
class Tokens {
 public:
  /// `text` must outlive this. Tokens before `start` are left out, and cannot be edited.
  explicit Tokens(std::string_view text, std::size_t start = 0);

  std::size_t size() const { return tokens_.size(); }
  /// The token as it was before any edit. Empty beyond either end.
  std::string_view operator[](std::size_t at) const { return at < size() ? tokens_[at] : ""; }
  bool is_any(std::size_t at, std::initializer_list<std::string_view> choices) const;
  bool is_word(std::size_t at) const;
  /// The token after `at`, or after the whole bracketed group that it opens.
  std::size_t next(std::size_t at) const;
  /// The token after the attribute that starts at `at`, or `at` if none does.
  std::size_t skip_attribute(std::size_t at) const;
  /// The tokens from `begin` up to `end`, separated by spaces.
  std::string join(std::size_t begin, std::size_t end) const;

  /// Edits add no lines, so the compiler's messages keep their line numbers.
  void replace(std::size_t at, std::string text) { edits_[at].replacement = std::move(text); }
  void erase(std::size_t begin, std::size_t end);
  void insert_before(std::size_t at, const std::string& text) { edits_[at].before += text; }
  std::string edited_text() const;

 private:
  struct Edit {
    std::string before;
    std::string replacement;  ///< Empty keeps the token.
  };

  std::string_view text_;
  std::vector<std::string_view> tokens_;
  std::map<std::size_t, Edit> edits_;
};

}  // namespace ktune::plugin::host
