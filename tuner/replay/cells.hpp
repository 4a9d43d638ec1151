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
  /// trimmed. Throws InputError for a quote that is not closed.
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

/// '.' or ',' if the cell is a number only with that decimal mark, and otherwise 0.
char decimal_mark_of(std::string_view cell);

}  // namespace ktune::detail
