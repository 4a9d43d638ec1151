#include "core/work/expression/arithmetic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

namespace ktune::detail::expr {
namespace {

[[noreturn, gnu::cold]] void fail(const char* message) { throw Fault(message); }

constexpr const char* overflow = "the result does not fit in a 64-bit integer";
constexpr const char* real_overflow = "the result is too large for a float";
constexpr const char* zero_division = "division by zero";

std::uint64_t magnitude(std::int64_t value) {
  return value < 0 ? 0 - static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
}

/// Rounds once. Converting operands above 2**53 before dividing would round twice.
double true_divide(std::int64_t left, std::int64_t right) {
  const std::uint64_t top = magnitude(left);
  const std::uint64_t bottom = magnitude(right);
  if (top == 0 || std::max(top, bottom) <= 1ULL << 53) {
    return static_cast<double>(left) / static_cast<double>(right);
  }
  const int shift = 63 + std::countl_zero(top);
  const Wide scaled = Wide{top} << shift;
  const Wide quotient = (scaled / bottom) | (scaled % bottom != 0 ? 1 : 0);
  const double result = std::ldexp(static_cast<double>(quotient), -shift);
  return (left < 0) != (right < 0) ? -result : result;
}

std::int64_t floor_divide(std::int64_t left, std::int64_t right) {
  if (right == -1) return narrow(-Wide{left});
  return left / right - (left % right != 0 && (left < 0) != (right < 0) ? 1 : 0);
}

std::int64_t modulo(std::int64_t left, std::int64_t right) {
  const std::int64_t rest = right == -1 ? 0 : left % right;
  return rest != 0 && (rest < 0) != (right < 0) ? rest + right : rest;
}

double real_modulo(double left, double right) {
  const double rest = std::fmod(left, right);
  if (rest == 0) return std::copysign(0.0, right);
  return (rest < 0) != (right < 0) ? rest + right : rest;
}

/// Agrees with the remainder, which floor(left / right) does not: 1 // 0.1 is 9.
double real_floor_divide(double left, double right) {
  const double rest = std::fmod(left, right);
  const bool borrows = rest != 0 && (rest < 0) != (right < 0);
  const double nearly_whole = (left - rest) / right - (borrows ? 1 : 0);
  if (nearly_whole == 0) return std::copysign(0.0, left / right);
  const double below = std::floor(nearly_whole);
  return nearly_whole - below > 0.5 ? below + 1 : below;
}

std::int64_t whole_power(std::int64_t base, std::int64_t exponent) {
  std::int64_t result = 1;
  for (; exponent != 0; exponent /= 2) {
    if (exponent % 2 != 0) result = narrow(Wide{result} * base);
    if (exponent > 1) base = narrow(Wide{base} * base);
  }
  return result;
}

double real_power(double base, double exponent) {
  const double result = std::pow(base, exponent);
  if (std::isfinite(result) || !std::isfinite(base) || !std::isfinite(exponent)) return result;
  if (base == 0) fail(zero_division);
  fail(std::isnan(result) ? "a negative number has no fractional power" : real_overflow);
}

std::int64_t shift(Operator op, std::int64_t value, std::int64_t count) {
  if (count < 0) fail("the shift count is negative");
  if (op == Operator::shift_right) return value >> std::min<std::int64_t>(count, 63);
  if (count > 63 && value != 0) fail(overflow);
  return narrow(Wide{value} << std::min<std::int64_t>(count, 63));
}

template <class Number>
Number divisor(Number value) {
  if (value == 0) fail(zero_division);
  return value;
}

Datum calculate_real(Operator op, double left, double right) {
  switch (op) {
    case Operator::add:
      return make_real(left + right);
    case Operator::subtract:
      return make_real(left - right);
    case Operator::multiply:
      return make_real(left * right);
    case Operator::divide:
      return make_real(left / divisor(right));
    case Operator::floor_divide:
      return make_real(real_floor_divide(left, divisor(right)));
    case Operator::modulo:
      return make_real(real_modulo(left, divisor(right)));
    case Operator::power:
      return make_real(real_power(left, right));
    default:
      fail("shifts and bitwise operators need integers, not floats");
  }
}

std::int64_t round_whole(std::int64_t value, std::int64_t digits) {
  if (digits < -20) return 0;
  Wide unit = 1;
  for (; digits < 0; ++digits) unit *= 10;
  const Wide units = magnitude(value) / unit;
  const Wide twice_rest = magnitude(value) % unit * 2;
  const bool up = twice_rest > unit || (twice_rest == unit && units % 2 != 0);
  return narrow((units + (up ? 1 : 0)) * unit * (value < 0 ? -1 : 1));
}

/// Goes through decimal text, since scaling by a power of ten is inexact: 2.675 gives 2.67.
double round_real(double value, std::int64_t digits) {
  constexpr int most_digits = 330;  // Beyond those of any double, on either side of the point.
  if (!std::isfinite(value) || digits > most_digits) return value;
  std::array<char, 2 * most_digits> text{};
  const auto print = [&](double number, std::chars_format format, std::int64_t precision) {
    char* end = text.data() + text.size();
    end = std::to_chars(text.data(), end, number, format, static_cast<int>(precision)).ptr;
    return std::string_view(text.data(), end);
  };
  const double size = std::abs(value);
  std::string_view rounded = "0";
  if (digits >= 0) {
    rounded = print(size, std::chars_format::fixed, digits);
  } else {
    const auto whole = print(std::trunc(size), std::chars_format::fixed, 0);
    const std::int64_t kept = std::ssize(whole) + digits;
    const bool past_five =
        whole.find_first_not_of('0', 1) != std::string_view::npos || size != std::trunc(size);
    if (kept > 0) {
      rounded = print(size, std::chars_format::scientific, kept - 1);
    } else if (kept == 0 && (whole[0] > '5' || (whole[0] == '5' && past_five))) {
      text[0] = '1';
      text[1] = 'e';
      rounded = {text.data(), std::to_chars(&text[2], &text.back(), -digits).ptr};
    }
  }
  double result = 0;
  if (std::from_chars(rounded.data(), rounded.data() + rounded.size(), result).ec != std::errc()) {
    fail(real_overflow);
  }
  return std::copysign(result, value);
}

}  // namespace

std::int64_t narrow(Wide value) {
  const auto narrowed = static_cast<std::int64_t>(value);
  if (narrowed != value) fail(overflow);
  return narrowed;
}

std::int64_t truncate(double value) {
  if (std::isnan(value) || value < -0x1p63 || value >= 0x1p63) fail(overflow);
  return static_cast<std::int64_t>(value);
}

Datum calculate(Operator op, Datum left, Datum right) {
  if (!left.is_whole() || !right.is_whole()) {
    return calculate_real(op, left.number(), right.number());
  }
  const std::int64_t a = left.whole;
  const std::int64_t b = right.whole;
  const auto bits = [&](std::int64_t result) {
    const bool logical = left.kind == Datum::Kind::boolean && right.kind == Datum::Kind::boolean;
    return logical ? make_boolean(result != 0) : make_integer(result);
  };
  switch (op) {
    case Operator::add:
      return make_integer(narrow(Wide{a} + b));
    case Operator::subtract:
      return make_integer(narrow(Wide{a} - b));
    case Operator::multiply:
      return make_integer(narrow(Wide{a} * b));
    case Operator::divide:
      return make_real(true_divide(a, divisor(b)));
    case Operator::floor_divide:
      return make_integer(floor_divide(a, divisor(b)));
    case Operator::modulo:
      return make_integer(modulo(a, divisor(b)));
    case Operator::power:
      return b < 0 ? make_real(real_power(left.number(), right.number()))
                   : make_integer(whole_power(a, b));
    case Operator::bit_and:
      return bits(a & b);
    case Operator::bit_or:
      return bits(a | b);
    case Operator::bit_xor:
      return bits(a ^ b);
    default:
      return make_integer(shift(op, a, b));
  }
}

Datum apply_sign(char sign, Datum operand) {
  if (operand.is_whole()) {
    if (sign == '-') return make_integer(narrow(-Wide{operand.whole}));
    return make_integer(sign == '~' ? ~operand.whole : operand.whole);
  }
  if (!operand.is_number() || sign == '~') {
    throw Fault(fmt::format("cannot apply {} to {}", sign, operand.type()));
  }
  return make_real(sign == '-' ? -operand.real : operand.real);
}

std::partial_ordering compare_numbers(Datum left, Datum right) {
  static_assert(std::numeric_limits<long double>::digits >= 64);
  const auto exact = [](Datum number) {
    return number.is_whole() ? static_cast<long double>(number.whole) : number.real;
  };
  return exact(left) <=> exact(right);
}

Datum round_to(Datum number, std::int64_t digits) {
  return number.is_whole() ? make_integer(round_whole(number.whole, digits))
                           : make_real(round_real(number.real, digits));
}

std::int64_t modular_power(std::int64_t base, std::int64_t exponent, std::int64_t modulus) {
  if (exponent < 0) fail("with a modulus, the exponent must not be negative");
  std::int64_t result = 1 % divisor(modulus);
  for (; exponent != 0; exponent /= 2) {
    if (exponent % 2 != 0) result = narrow(Wide{result} * base % modulus);
    base = narrow(Wide{base} * base % modulus);
  }
  return modulo(result, modulus);
}

}  // namespace ktune::detail::expr
