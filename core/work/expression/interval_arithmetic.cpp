#include "core/work/expression/interval_arithmetic.hpp"

#include <algorithm>
#include <cmath>

namespace ktune::detail::expr {
namespace {

/// For a function that is monotonic in each operand. Rounding keeps it so.
template <class Function>
Interval at_corners(const Bounds& a, const Bounds& b, bool is_whole, Function function) {
  const auto [low, high] = std::minmax({function(a.low, b.low), function(a.low, b.high),
                                        function(a.high, b.low), function(a.high, b.high)});
  return interval_between(low, high, is_whole);
}

bool is_point(const Bounds& bounds) { return bounds.low == bounds.high; }

Interval quotient(const Bounds& a, const Bounds& b) {
  if (b.low <= 0 && b.high >= 0) return std::nullopt;
  return at_corners(a, b, false, std::divides());
}

Interval floored_quotient(const Bounds& a, const Bounds& b) {
  const Interval exact = quotient(a, b);
  if (!exact) return std::nullopt;
  // 1 // 0.1 is 9, though 1 / 0.1 is 10.
  const bool is_exact = a.is_whole && b.is_whole && std::max(-a.low, a.high) < 0x1p52;
  const double slack = is_exact ? 0 : 1;
  return interval_between(std::floor(exact->low) - slack, std::floor(exact->high) + slack, true);
}

Interval remainder_of(const Bounds& a, const Bounds& b) {
  if (b.low <= 0) return std::nullopt;
  const bool is_whole = a.is_whole && b.is_whole;
  if (is_whole && is_point(b) && a.low >= 0 && a.high < 0x1p53) {
    const double low = std::fmod(a.low, b.low);
    const double high = low + (a.high - a.low);
    if (high < b.low) return Bounds{low, high};
  }
  return interval_between(0, is_whole ? b.high - 1 : b.high, is_whole);
}

Interval power_of(const Bounds& base, const Bounds& exponent) {
  const bool is_even = is_point(exponent) && std::fmod(exponent.low, 2) == 0;
  const bool is_odd = is_point(exponent) && std::fmod(exponent.low, 2) == 1;
  const Interval raised = is_even ? absolute_interval(base) : base;
  if (!raised || (raised->low < 0 && !is_odd) || (raised->low <= 0 && exponent.low < 0))
    return std::nullopt;
  return at_corners(*raised, exponent, base.is_whole && exponent.is_whole && exponent.low >= 0,
                    [](double x, double y) { return std::pow(x, y); });
}

}  // namespace

Interval interval_between(double low, double high, bool is_whole) {
  if (!std::isfinite(low) || !std::isfinite(high)) return std::nullopt;
  // Integers this large are exact in an expression, and rounded here.
  if (std::abs(low) >= 0x1p53) low = std::nextafter(low, -INFINITY);
  if (std::abs(high) >= 0x1p53) high = std::nextafter(high, INFINITY);
  return Bounds{low, high, is_whole};
}

Interval either(const Interval& a, const Interval& b) {
  if (!a || !b) return std::nullopt;
  return Bounds{std::min(a->low, b->low), std::max(a->high, b->high), a->is_whole && b->is_whole};
}

Interval absolute_interval(const Interval& operand) {
  if (!operand) return std::nullopt;
  return Bounds{std::max({0.0, operand->low, -operand->high}),
                std::max(-operand->low, operand->high), operand->is_whole};
}

Interval calculate_interval(Operator op, const Interval& left, const Interval& right) {
  if (!left || !right) return std::nullopt;
  const Bounds& a = *left;
  const Bounds& b = *right;
  const bool is_whole = a.is_whole && b.is_whole;
  switch (op) {
    case Operator::add:
      return interval_between(a.low + b.low, a.high + b.high, is_whole);
    case Operator::subtract:
      return interval_between(a.low - b.high, a.high - b.low, is_whole);
    case Operator::multiply:
      return at_corners(a, b, is_whole, std::multiplies());
    case Operator::divide:
      return quotient(a, b);
    case Operator::floor_divide:
      return floored_quotient(a, b);
    case Operator::modulo:
      return remainder_of(a, b);
    case Operator::power:
      return power_of(a, b);
    case Operator::shift_left:
      return calculate_interval(Operator::multiply, a, power_of({2, 2}, b));
    case Operator::shift_right:
      return calculate_interval(Operator::floor_divide, a, power_of({2, 2}, b));
    default:
      return std::nullopt;
  }
}

Truth compare_intervals(Operator op, const Interval& left, const Interval& right) {
  if (!left || !right) return {};
  const Bounds& a = *left;
  const Bounds& b = *right;
  const bool may_meet = a.low <= b.high && b.low <= a.high;
  const bool may_differ = a.low < b.high || b.low < a.high;
  switch (op) {
    case Operator::less:
      return {a.low < b.high, a.high >= b.low};
    case Operator::less_equal:
      return {a.low <= b.high, a.high > b.low};
    case Operator::greater:
      return {a.high > b.low, a.low <= b.high};
    case Operator::greater_equal:
      return {a.high >= b.low, a.low < b.high};
    case Operator::equal:
      return {may_meet, may_differ};
    case Operator::not_equal:
      return {may_differ, may_meet};
    default:
      return {};
  }
}

}  // namespace ktune::detail::expr
