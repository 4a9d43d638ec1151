#pragma once

// The rows and cells of a table, as people and spreadsheets save them.

#include <cstddef>
#include <ktune/value.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ktune::detail {

class RowReader {
 public:
  /// The text ends with a line break. `line` is the number of its first line.
  RowReader(std::string_view text, char separator, std::size_t line = 1)
      : rest_(text), separator_(separator), next_line_(line) {}

  /// The cells of the next row that has anything in it, or none at the end. They are unquoted and
  /// trimmed. Throws InputError for a quote that is not closed, or too many cells.
  std::vector<std::string> next();
  /// Where the last row began.
  std::size_t line() const { return line_; }

 private:
  std::string take_cell();

  std::string_view rest_;
  char separator_;
  std::size_t next_line_;
  std::size_t line_ = 0;
};

/// The integer or real number that a cell spells with this decimal mark, which may be NaN or
/// infinite. The other mark may group thousands.
std::optional<Value> number_in(std::string_view cell, char decimal_mark);

/// Whether text that is no number has no letter either, as "(1.5)" and "2,048" have none.
bool is_like_a_number(std::string_view text);

/// Without the blanks around it, those that spreadsheets and web pages add included.
std::string_view without_blanks(std::string_view text);

/// What follows the apostrophe with which a spreadsheet marks a cell as text. Nothing if there is
/// none, or if it opens a quotation such as 'c'.
std::optional<std::string> marked_text_in(std::string_view cell);

}  // namespace ktune::detail
