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

/// Whether it is a word such as "Total" or "Average".
bool names_a_total(std::string_view text);

/// A cell for the text, with an apostrophe in front where a spreadsheet would otherwise run it as a
/// formula or take it for something else, and in quotes where it needs them.
std::string cell_for_text(std::string_view text);
/// The text in such a cell, or nothing if the cell has no such apostrophe.
std::optional<std::string> marked_text_in(std::string_view cell);

/// '.' or ',' if the cell is a number only with that decimal mark, and otherwise 0.
char decimal_mark_of(std::string_view cell);

}  // namespace ktune::detail
