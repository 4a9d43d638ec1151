#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "core/work/expression/datum.hpp"

namespace ktune::detail::expr {

struct Token {
  enum class Kind : std::uint8_t { literal, name, symbol, end };  ///< Keywords are symbols.

  Kind kind;
  std::string_view text;
  Datum value{};
};

/// The tokens, of which the last is an `end`. Strings' contents are kept in `texts`. Throws Fault.
std::vector<Token> tokenize(std::string_view text, std::deque<std::string>& texts);

/// Digits, perhaps signed and grouped by underscores. Throws Fault if they pass 64 bits.
std::optional<std::int64_t> read_integer(std::string_view digits, int base);

/// The same for a real number, in any locale.
std::optional<double> read_real(std::string_view digits);

}  // namespace ktune::detail::expr
