#pragma once

#include <initializer_list>
#include <string>

#include "core/translate/tokens.hpp"

namespace ktune::detail::translate {

/// Walks over preprocessed OpenCL C, and keeps the text made from it on the lines it came from.
class Cursor {
 public:
  /// Drops the pragmas that do not matter, and refuses those that cannot be kept.
  explicit Cursor(Tokens tokens);

  /// Past the last token comes one of the kind `end`.
  const Token& peek(std::size_t ahead = 0) const;
  const Token& take();
  bool is_at(std::initializer_list<std::string_view> texts) const;
  bool accept(std::string_view text);
  void expect(std::string_view text);
  const Token& expect_name();
  /// Passes over the brackets that open here, and all that is in them.
  void skip_brackets();

  /// Put in a text, this makes what follows lie on the line of one of the cursor's tokens.
  std::string mark(const Token& token) const;
  std::string mark() const { return mark(peek()); }
  /// Turns a text's marks into line ends and #line directives.
  std::string lay_out(std::string_view text) const;

  [[noreturn]] void fail_to_find(std::string_view wanted) const;

 private:
  Tokens tokens_;
  std::size_t at_ = 0;
};

/// Fails with the cause that `what` is outside the subset.
[[noreturn]] void refuse(const Token& token, std::string_view what);

}  // namespace ktune::detail::translate
