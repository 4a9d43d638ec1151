#include "tuner/replay/cells.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <ktune/error.hpp>

#include "base/text.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_cells = 16384;  // As many as a spreadsheet has columns.

/// "12,345,678" as "12345678". Digits that are not grouped in threes stay as they are.
std::string ungrouped(std::string digits, std::string_view marks) {
  const std::size_t first = digits.find_first_of(marks);
  if (first == 0 || first > 3 || digits.front() == '0' || (digits.size() - first) % 4 != 0)
    return digits;
  const char mark = digits[first];
  for (std::size_t at = first; at < digits.size(); ++at) {
    if ((at - first) % 4 == 0 ? digits[at] != mark : !is_digit(digits[at])) return digits;
  }
  std::erase(digits, mark);
  return digits;
}

template <class Number>
std::optional<Value> all_of_it_as(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional<Value>(number) : std::nullopt;
}

}  // namespace

std::string_view without_blanks(std::string_view text) {
  for (std::size_t size = 0; size != text.size();) {
    size = text.size();
    text = trim(text);
    for (const std::string_view blank : {"\u00A0", "\u202F", "\u200B", "\uFEFF"}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string RowReader::take_cell() {
  std::string cell;
  const std::size_t start = rest_.find_first_not_of(' ');
  if (start != std::string_view::npos && rest_[start] == '"') {
    rest_.remove_prefix(start);
    while (rest_.starts_with('"')) {
      const std::size_t close = rest_.find('"', 1);
      if (close == std::string_view::npos) throw InputError("a quote is not closed");
      cell += rest_.substr(1, close - 1);
      rest_.remove_prefix(close + 1);
      if (rest_.starts_with('"')) cell += '"';
    }
    next_line_ += std::ranges::count(cell, '\n');
  }
  // Blanks within the quotes belong to text that is marked as such.
  const std::size_t marked = cell.starts_with('\'') ? cell.size() : 0;
  const char ends[] = {separator_, '\n'};
  const std::size_t end = std::min(rest_.find_first_of(ends, 0, 2), rest_.size());
  cell += rest_.substr(0, end);
  rest_.remove_prefix(end);
  const std::string_view bare = without_blanks(cell);
  return bare.size() < marked ? cell.substr(0, marked) : std::string(bare);
}

std::vector<std::string> RowReader::next() {
  std::vector<std::string> cells;
  while (!rest_.empty()) {
    line_ = next_line_++;
    for (bool more = true; more;) {
      if (cells.size() == most_cells)
        throw InputError(fmt::format("a row may have at most {} cells", most_cells));
      cells.push_back(take_cell());
      more = rest_.starts_with(separator_);
      if (!rest_.empty()) rest_.remove_prefix(1);
    }
    if (!std::ranges::all_of(cells, &std::string::empty)) break;
    cells.clear();
  }
  return cells;
}

std::optional<Value> number_in(std::string_view cell, char decimal_mark) {
  if (cell.starts_with('+') || cell.starts_with('\'')) cell.remove_prefix(1);
  if (std::optional<Value> whole = all_of_it_as<std::int64_t>(cell)) return whole;
  std::string text = replace_all(std::string(cell), "\u2212", "-");
  for (const char* space : {"\u00A0", "\u202F"}) text = replace_all(text, space, " ");
  const std::size_t start = text.starts_with('-') ? 1 : 0;
  const std::size_t size = std::min(text.find(decimal_mark), text.size()) - start;
  text.replace(start, size, ungrouped(text.substr(start, size), ".,' "));
  if (std::optional<Value> whole = all_of_it_as<std::int64_t>(text)) return whole;
  if (decimal_mark == ',') {
    if (contains(text, '.')) return std::nullopt;
    std::ranges::replace(text, ',', '.');
  }
  return all_of_it_as<double>(text);
}

bool is_like_a_number(std::string_view text) {
  const auto is_letter = [](char c) { return is_word_character(c) && !is_digit(c); };
  constexpr std::string_view wide_digit = "\xEF\xBC";  // How those from U+FF10 on begin.
  return std::ranges::none_of(text, is_letter) &&
         (std::ranges::any_of(text, is_digit) || text.starts_with(wide_digit));
}

std::optional<std::string> marked_text_in(std::string_view cell) {
  if (!cell.starts_with('\'')) return std::nullopt;
  const bool is_quoted =
      cell.size() > 2 && cell.ends_with('\'') && (is_word_character(cell[1]) || cell[1] == '\\');
  if (is_quoted) return std::nullopt;
  return std::string(cell.substr(1));
}

}  // namespace ktune::detail
