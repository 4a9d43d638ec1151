#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace ktune::detail::expr {

inline constexpr std::size_t max_length = 65'536;
inline constexpr int max_nesting = 100;
inline constexpr std::size_t max_items = 1'000'000;
inline constexpr std::size_t max_steps = 10'000'000;

/// A failure inside an expression. Expression turns it into an InputError that gives the place.
class Fault : public std::runtime_error {
 public:
  /// `at` is part of the expression's text, or is left out if the thrower does not know where.
  explicit Fault(const std::string& message, std::string_view at = {})
      : std::runtime_error(message), at_(at.data()) {}
  const char* at() const { return at_; }

 private:
  const char* at_;
};

/// A value during evaluation. It owns nothing, so it travels in registers: its text or items
/// belong to the syntax tree, the scope or the workspace.
struct Datum {
  /// Numbers come first, then sequences.
  enum class Kind : std::uint8_t { integer, boolean, real, text, list, tuple, range, unbound };

  Kind kind;
  std::uint32_t size;  ///< The bytes of a text, or the items of a list or tuple.
  union {
    std::int64_t whole;  ///< Also a boolean's 0 or 1.
    double real;
    const char* bytes;
    const Datum* data;  ///< For a range, three integers: its start, step and length.
  };

  bool is_whole() const { return kind <= Kind::boolean; }
  bool is_number() const { return kind <= Kind::real; }
  bool has_items() const { return kind == Kind::list || kind == Kind::tuple; }
  double number() const { return is_whole() ? static_cast<double>(whole) : real; }
  std::string_view text() const { return {bytes, size}; }
  std::span<const Datum> items() const { return {data, size}; }

  bool truth() const {
    if (is_whole()) return whole != 0;
    if (kind == Kind::real) return real != 0;
    return kind == Kind::range ? data[2].whole != 0 : size != 0;
  }

  /// Python's name for the type.
  std::string_view type() const {
    constexpr std::string_view names[] = {"int",  "bool",  "float", "str",
                                          "list", "tuple", "range", "unbound"};
    return names[static_cast<std::size_t>(kind)];
  }
};

inline Datum make_integer(std::int64_t value) {
  return {.kind = Datum::Kind::integer, .size = 0, .whole = value};
}

inline Datum make_boolean(bool value) {
  return {.kind = Datum::Kind::boolean, .size = 0, .whole = value ? 1 : 0};
}

inline Datum make_real(double value) {
  return {.kind = Datum::Kind::real, .size = 0, .real = value};
}

inline Datum make_text(std::string_view text) {
  return {.kind = Datum::Kind::text,
          .size = static_cast<std::uint32_t>(text.size()),
          .bytes = std::to_address(text.begin())};
}

inline Datum make_sequence(Datum::Kind kind, std::span<const Datum> items) {
  return {.kind = kind, .size = static_cast<std::uint32_t>(items.size()), .data = items.data()};
}

}  // namespace ktune::detail::expr
