#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/translate/tokens.hpp"

namespace ktune::detail::translate {

/// Fails unless there is room for another token of preprocessed text.
void check_length(const Tokens& tokens, const Place& place);

/// The macros in force, and C's rules for expanding them.
class Macros {
 public:
  /// `line` is what follows "#define".
  void define(TokenSpan line, const Place& place);
  void undefine(const std::string& name) { macros_.erase(name); }
  bool is_defined(const std::string& name) const { return macros_.contains(name); }

  /// What a macro makes is at the place of its use.
  Tokens expand(TokenSpan input);

 private:
  struct Macro {
    std::optional<std::vector<std::string>> parameters;
    bool is_variadic = false;
    Tokens body;
    bool is_expanding = false;
  };

  /// Takes the next token from the back of `pending`, which is in reverse order.
  std::optional<Token> take(Tokens& pending);
  std::optional<std::vector<Tokens>> take_arguments(const Token& name, const Macro& macro,
                                                    Tokens& pending);
  Tokens substitute(const Token& name, const Macro& macro, const std::vector<Tokens>& arguments);
  /// Counts a token that an expansion copies or makes.
  void charge(const Token& token, const Place& place);

  std::map<std::string, Macro> macros_;
  int depth_ = 0;
  std::size_t charged_ = 0;
};

}  // namespace ktune::detail::translate
