#include "tuner/results/csv_cell.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "tuner/replay/cells.hpp"

namespace ktune::detail::formats {
namespace {

/// Whether a spreadsheet could take it for a date or a time of day, as "MAR1" and "5 PM".
bool is_like_a_date(std::string_view text) {
  constexpr std::string_view words[] = {"am",        "pm",      "january",  "february", "march",
                                        "april",     "may",     "june",     "july",     "august",
                                        "september", "october", "november", "december"};
  std::string letters = lower_case(text);
  std::ranges::replace_if(
      letters, [](char c) { return is_digit(c) || !is_word_character(c); }, ' ');
  const auto is_known = [&](const std::string& part) {
    return std::ranges::any_of(words, [&](std::string_view word) {
      return word == part || (part.size() >= 3 && word.starts_with(part));
    });
  };
  return std::ranges::any_of(text, is_digit) && std::ranges::all_of(split(letters, ' '), is_known);
}

bool needs_mark(std::string_view text) {
  if (text.empty() || !marked_text_in("'" + std::string(text))) return false;
  const auto is_number = [&](char mark) {
    const std::optional<Value> number = number_in(text, mark);
    return number && std::isfinite(number->real());
  };
  const std::string word = lower_case(text);
  return text.find_first_of("=+-@#'") == 0 || without_blanks(text) != text || word == "true" ||
         word == "false" || is_number('.') || is_number(',') || is_like_a_number(text) ||
         is_like_a_date(text);
}

}  // namespace

std::string cell_for_text(std::string_view text) {
  std::string cell = (needs_mark(text) ? "'" : "") + std::string(text);
  if (cell.find_first_of(",\"\r\n") == std::string::npos && without_blanks(cell) == cell)
    return cell;
  return '"' + replace_all(cell, "\"", "\"\"") + '"';
}

}  // namespace ktune::detail::formats
