#include <fmt/format.h>

#include <cmath>
#include <ktune/detail/single.hpp>
#include <ktune/error.hpp>
#include <ktune/tuning.hpp>
#include <ktune/value.hpp>
#include <ostream>

namespace ktune {

std::int64_t Value::integer() const {
  if (const auto* whole = std::get_if<std::int64_t>(&value_)) return *whole;
  const double number = real();
  if (number != std::trunc(number) || std::abs(number) >= 0x1p63) {
    throw InputError(fmt::format("{} is not a whole number", text()));
  }
  return static_cast<std::int64_t>(number);
}

double Value::real() const {
  if (const auto* number = std::get_if<double>(&value_)) return *number;
  if (const auto* whole = std::get_if<std::int64_t>(&value_)) return static_cast<double>(*whole);
  if (const auto* flag = std::get_if<bool>(&value_)) return *flag ? 1 : 0;
  if (const std::optional<double> single = detail::single_in(*this)) return *single;
  throw InputError(fmt::format("\"{}\" is not a number", text()));
}

std::string Value::text() const {
  if (const auto* words = std::get_if<std::string>(&value_)) return *words;
  if (const auto* number = std::get_if<double>(&value_)) {
    std::string digits = fmt::format("{}", *number);
    if (digits.find_first_not_of("-0123456789") == std::string::npos) digits += ".0";
    return digits;
  }
  return std::to_string(integer());
}

std::string to_string(const Values& values) {
  std::string text;
  for (const auto& [name, value] : values) {
    if (!text.empty()) text += ' ';
    text += name + '=' + value.text();
  }
  return text;
}

std::ostream& operator<<(std::ostream& stream, const Value& value) {
  return stream << value.text();
}

std::string to_string(const Size& size) {
  return to_string(size.range) + (size.named.empty() ? "" : " (" + to_string(size.named) + ")");
}

}  // namespace ktune
