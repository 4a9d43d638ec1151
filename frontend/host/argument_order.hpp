#pragma once

#include "frontend/expanded_source.hpp"
#include "frontend/host/analysis.hpp"

namespace ktune::detail::frontend::host {

/// Rewrites calls so that their arguments are evaluated from left to right, which C++ promises only
/// between braces. A constructor gets braces for its parentheses, and `f(a, b)` becomes
///
///     InOrder{a, b}([&](auto&& x, auto&& y) -> decltype(auto) { return f(x, y); })
///
/// The arguments stay outside the lambda, so their temporaries live as long as they did.
class ArgumentOrder {
 public:
  using Range = ExpandedSource::Range;

  ArgumentOrder(Analysis& analysis, ExpandedSource& source)
      : analysis_(analysis), source_(source) {}

  /// To be given every call, since the instances of a template share their tokens. Returns the
  /// tokens to rewrite, if the order can be seen. `body` is that of the function that makes the
  /// call.
  std::optional<Range> note(const clang::Expr& call, Range body);
  /// Calls that lie inside it come first. Returns false if it cannot be done.
  bool rewrite(Range tokens);

 private:
  /// What must be done with an argument at its turn, and not only when the call is made.
  struct Argument {
    std::size_t last = 0;     ///< Its last token.
    bool is_moved = false;    ///< If not, it is the same whenever it is evaluated.
    bool is_read = false;     ///< It names an object, and the parameter takes its value.
    std::string type;         ///< It is converted to this.
    bool needs_type = false;  ///< Converting it in the lambda would be wrong.
    bool is_pinned = false;   ///< It is passed by value, and can be neither copied nor moved.
  };
  struct Call {
    std::map<std::size_t, Argument> arguments;  ///< By their first tokens.
    bool takes_braces = false;
    bool is_possible = true;
    /// A default argument or a member's default lies in no body, where "&" would be an error.
    std::string_view capture;
    std::optional<std::size_t>
        member_template;  ///< Its name, which will follow a dependent object.
  };

  Argument describe(const clang::Expr& argument, Range tokens, bool may_be_referred_to) const;
  void note_argument(Call& call, const clang::Expr& argument, bool may_be_referred_to) const;

  Analysis& analysis_;
  ExpandedSource& source_;
  std::map<std::pair<std::size_t, std::size_t>, Call> calls_;
};

}  // namespace ktune::detail::frontend::host
