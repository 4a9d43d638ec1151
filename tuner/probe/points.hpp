#pragma once

// The ranges and scalar arguments at which a winner is probed.

#include <functional>

#include "tuner/job/job.hpp"
#include "tuner/scope.hpp"

namespace ktune::detail {

/// A value for each of a kernel's quantities.
using Point = std::vector<Number>;

/// The job's own range and scalars. Those that follow the configuration are not known.
Point point_of(const Job& job, const Candidate& candidate, const std::vector<Quantity>& quantities);
/// The known ones by name.
Values values_at(const Point& point, const std::vector<Quantity>& quantities);

/// The values that one variable may take.
struct Freedom {
  Number least = -HUGE_VALL;
  Number most = HUGE_VALL;
  std::uint64_t multiple_of = 1;
  bool power_of_two = false;
  std::optional<std::size_t> equal_to;  ///< An earlier variable.

  bool is_fixed() const { return least == most; }
};
/// One for each variable.
using Region = std::vector<Freedom>;

/// Makes awkward launches that still fit into a job's buffers.
class ProbePoints {
 public:
  /// A quantity that probes may set. An axis of the range that follows some scalars is none.
  struct Variable {
    std::size_t quantity = 0;
    Number tuned = 0;
    std::uint16_t uses = 0;
    bool is_real = false;
    bool is_size = false;    ///< It is made small in every probe.
    bool is_pinned = false;  ///< No probe may change it.
    int axis = -1;           ///< Of the range, which it is or bounds.
    std::uint64_t step = 1;  ///< The candidate can be launched only at multiples of this.
    Number least = -HUGE_VALL;
    Number most = HUGE_VALL;

    bool has(Parameter::Use use) const { return (uses & use) != 0; }
  };

  /// `admits` tells whether the candidate can be launched at a point. Unless `may_steer`, nothing
  /// is changed that an address or a loop depends on. `usual_grid` is the reference's.
  ProbePoints(const Job& job, const Candidate& candidate, const Signature& signature,
              const std::vector<Quantity>& quantities, std::function<bool(const Point&)> admits,
              bool may_steer, const Grid& usual_grid);

  const std::vector<Variable>& variables() const { return variables_; }
  const Point& tuned() const { return tuned_; }

  /// The plainest come first, and those that are likeliest to crash the reference last.
  std::vector<Point> within(const Region& region) const;
  /// One that differs from the tuned launch only a little, in that variable.
  std::optional<Point> nearby(const Region& region, std::size_t variable) const;
  /// Whether a flag, a mode or a factor of 0 or 1 is not as it was tuned.
  bool changes_mode(const Point& point) const;
  /// Whether its launch is likely to stay within the window of each buffer.
  bool is_small(const Point& point) const { return fits(point, true); }

 private:
  void add_axes(const Signature& signature, const Grid& grid, const Grid& usual_grid);
  void find_step(Variable& variable) const;
  Number allowed_near(const Variable& variable, const Freedom& freedom, Number wanted) const;
  /// Each size becomes `scale` times an odd number, which on an axis is a little over `blocks`.
  std::vector<Number> awkward(Number scale, Number blocks, bool keeps_equals) const;
  std::vector<Number> other_values(const Variable& variable) const;
  /// Keeps a stride large enough that the rows of an output do not overlap.
  void widen_strides(std::vector<Number>& values, const Region& region) const;
  Point point_for(std::vector<Number> values, const Region& region) const;
  void set_range(Point& point) const;
  bool fits(const Point& point, bool in_window) const;

  const Job& job_;
  std::function<bool(const Point&)> admits_;
  Point tuned_;
  std::array<Number, 3> items_in_block_{};
  std::vector<Variable> variables_;
};

}  // namespace ktune::detail
