#pragma once

// Python's operators on bounds. A result holds every value that the operands could give.

#include "core/work/expression/bounds.hpp"
#include "core/work/expression/syntax.hpp"

namespace ktune::detail::expr {

/// Empty where nothing is known, not even that it is a number.
using Interval = std::optional<Bounds>;

/// What a test may come out as.
struct Truth {
  bool may_be_true = true;
  bool may_be_false = true;
};

Interval interval_between(double low, double high, bool is_whole);
Interval either(const Interval& a, const Interval& b);
Interval absolute_interval(const Interval& operand);
Interval calculate_interval(Operator op, const Interval& left, const Interval& right);
Truth compare_intervals(Operator op, const Interval& left, const Interval& right);

}  // namespace ktune::detail::expr
