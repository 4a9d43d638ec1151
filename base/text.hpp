#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ktune::detail {

template <class Items, class Item>
bool contains(const Items& items, const Item& item) {
  return std::find(std::begin(items), std::end(items), item) != std::end(items);
}

/// Appends the item unless it is there already.
template <class T>
void add_once(std::vector<T>& items, const T& item) {
  if (!contains(items, item)) items.push_back(item);
}

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_';
}
bool is_identifier(std::string_view text);

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
/// Whether `word` stands in the text with no letter, digit or underscore beside it.
bool has_word(std::string_view text, std::string_view word);
/// Replaces each word for which `replace`, given the word and where it starts, has a replacement.
std::string replace_words(
    std::string_view text,
    const std::function<std::optional<std::string>(std::string_view, std::size_t)>& replace);
/// The non-empty parts, trimmed.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// What to append to "unknown name": ` (did you mean "width"?)`. Empty if no known name is near.
std::string suggest_nearest(std::string_view wrong, const std::vector<std::string>& known);
/// The same, or else a list of those known.
std::string suggest(std::string_view wrong, const std::vector<std::string>& known);

/// The value of an environment variable, or empty.
std::string environment(const char* name);

}  // namespace ktune::detail
