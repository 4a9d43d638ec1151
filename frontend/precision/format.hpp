#pragma once

#include <cstdint>
#include <ktune/precision.hpp>
#include <optional>
#include <string_view>

namespace ktune::detail::frontend {

/// The value of a literal whose type is double, such as 1.5e3 but not 1500 or 1.5f.
std::optional<double> double_literal(std::string_view token);

/// Whether rounding has left enough of a number for it to stand for the exact one.
bool is_near(double rounded, double exact);

/// The numbers of half, single or fast.
class NarrowFormat {
 public:
  explicit NarrowFormat(Precision precision) : precision_(precision) {}

  double nearest(double value) const;
  bool holds(double value) const { return is_near(nearest(value), value); }
  /// The nearest number, but 1 or -1 only for those themselves: a bound such as 1 - 1e-12 is there
  /// to keep a value away from 1.
  double stand_in(double value) const;
  /// The next number up or down, which a comparison can use in the value's place. The largest
  /// number is DBL_MAX once that is converted, and so counts as beyond any value.
  double bound(double value, bool is_upward) const;
  /// Whether a literal of this size could be lost in a sum with 1, a difference from 1, or a
  /// product.
  bool is_extreme(double value) const;

 private:
  Precision precision_;
};

}  // namespace ktune::detail::frontend
