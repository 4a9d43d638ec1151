#pragma once

#include "core/translate/tokens.hpp"

namespace ktune::detail::translate {

/// How tightly a binary operator of C binds, from 1 for || to 10 for *. 0 for any other token.
int precedence_of(const Token& token);

/// The value of the expression of an #if, whose macros have been expanded.
bool evaluate_condition(TokenSpan tokens, const Place& place);

}  // namespace ktune::detail::translate
