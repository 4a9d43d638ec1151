#pragma once

// The sizes and scalars that probes change, and the values that each may take.

#include "tuner/job/job.hpp"
#include "tuner/scope.hpp"

namespace ktune::detail {

/// The range and scalars of one launch: a value for each of the kernel's quantities.
using Point = std::vector<Number>;

/// The job's own range and scalars. Those that follow the configuration are not known.
Point point_of(const Job& job, const ShapedConfig& shaped, const std::vector<Quantity>& quantities);
/// The known ones by name.
Values values_at(const Point& point, const std::vector<Quantity>& quantities);

/// A number up to this may be a radius or a count of channels, which the sizes' probes leave alone.
inline constexpr Number largest_setting = 16;

/// The use of a scalar that bounds this axis.
inline std::uint16_t bound_of(std::size_t axis) { return Parameter::bounds_x << axis; }

/// A quantity that probes may set. An axis of the range is one only if no scalar bounds it.
struct ProbeVariable {
  std::size_t quantity = 0;
  Number tuned = 0;
  std::uint16_t uses = 0;
  bool is_real = false;
  bool is_size = false;    ///< It is made small in every probe.
  bool is_pinned = false;  ///< No probe may change it.
  int axis = -1;           ///< Of the range, which it is or bounds.
  std::uint64_t step = 1;  ///< The configuration can be launched only at multiples of this.
  Number least = -HUGE_VALL;
  Number most = HUGE_VALL;
  std::vector<Number> seen;  ///< Some of its values in the other launches of a captured program.

  bool has(Parameter::Use use) const { return (uses & use) != 0; }
};

/// The variable for a scalar argument, which has this `place` among the quantities.
ProbeVariable scalar_variable(const Job& job, const Quantity& quantity, std::size_t place,
                              const Point& tuned, std::uint16_t uses);

/// The values that one variable may take.
struct Freedom {
  Number least = -HUGE_VALL;
  Number most = HUGE_VALL;
  std::uint64_t multiple_of = 1;
  bool power_of_two = false;
  std::optional<std::size_t> equal_to;  ///< An earlier variable.
  std::optional<std::size_t> below;     ///< A size, within which it is a step or an offset.

  bool is_fixed() const { return least == most; }
};
/// One for each variable.
using Region = std::vector<Freedom>;

inline Freedom fixed_at(Number value) { return {value, value}; }
/// What one of the variables may be allowed, the widest first.
std::vector<Freedom> freedoms_for(const ProbeVariable& variable,
                                  const std::vector<ProbeVariable>& variables);
/// What the region allows variable `i`, as clauses of a scope.
std::vector<Clause> clauses_of(const Region& region, const std::vector<ProbeVariable>& variables,
                               std::size_t i);

}  // namespace ktune::detail
