#pragma once

// A macro's value that is to be a float in the kernel, and a number to everything else. It is held
// as the text of its literal, with a capital F: people write "0.5f", and that stays text.

#include <array>
#include <charconv>
#include <ktune/value.hpp>
#include <optional>
#include <string>

namespace ktune::detail {

/// `number` is finite.
inline Value single_value(float number) {
  std::array<char, 32> digits{};
  std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return text + 'F';
}

inline std::optional<double> single_in(const Value& value) {
  const auto* text = std::get_if<std::string>(&value.variant());
  if (text == nullptr || !text->ends_with('F') ||
      text->find_first_not_of("0123456789.e+-") != text->size() - 1)
    return std::nullopt;
  float number = 0;
  std::from_chars(text->data(), text->data() + text->size(), number);
  if (single_value(number) != value) return std::nullopt;
  return number;
}

}  // namespace ktune::detail
