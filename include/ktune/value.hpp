#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <ktune/export.hpp>
#include <map>
#include <string>
#include <variant>

namespace ktune {

/// The value of a parameter, macro or size: a boolean, an integer, a real number or text.
class KTUNE_API Value {
 public:
  using Variant = std::variant<std::int64_t, bool, double, std::string>;

  Value() = default;
  Value(bool value) : value_(value) {}
  template <std::integral T>
  Value(T value) : value_(static_cast<std::int64_t>(value)) {}
  Value(double value) : value_(value) {}
  Value(std::string value) : value_(std::move(value)) {}
  Value(const char* value) : value_(std::string(value)) {}

  const Variant& variant() const { return value_; }

  /// The integer, boolean or whole real number held. Throws InputError for anything else.
  std::int64_t integer() const;
  /// The number held. Throws InputError for text.
  double real() const;
  /// The value as a macro gets it, in any locale: 1 or 0 for a boolean, a real number with its
  /// point or exponent, text as it is.
  std::string text() const;

  /// Values of different types differ, as they do to a compiler.
  friend bool operator==(const Value&, const Value&) = default;

 private:
  Variant value_;
};

/// Values by name: a configuration, a set of macros or a problem size.
using Values = std::map<std::string, Value, std::less<>>;

/// "TILE=2 block_size_x=128"
KTUNE_API std::string to_string(const Values& values);
KTUNE_API std::ostream& operator<<(std::ostream& stream, const Value& value);

}  // namespace ktune
