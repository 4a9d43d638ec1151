#pragma once

// The ranges and scalar arguments at which a winner is probed.

#include <functional>

#include "tuner/probe/variables.hpp"

namespace ktune::detail {

/// Makes awkward launches that still fit into a job's buffers.
class ProbePoints {
 public:
  /// `admits` tells whether the configuration can be launched at a point. Unless `may_steer`,
  /// nothing is changed that an address or a loop depends on. `usual_grid` is the reference's.
  ProbePoints(const Job& job, const ShapedConfig& shaped, const Signature& signature,
              const std::vector<Quantity>& quantities, std::function<bool(const Point&)> admits,
              bool may_steer, const Grid& usual_grid);

  const std::vector<ProbeVariable>& variables() const { return variables_; }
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
  void find_step(ProbeVariable& variable) const;
  Number allowed_near(const ProbeVariable& variable, const Freedom& freedom, Number wanted) const;
  /// Each size becomes `scale` times an odd number, which on an axis is a little over `blocks`.
  std::vector<Number> awkward(Number scale, Number blocks, bool keeps_equals) const;
  /// A size just short of two blocks, of which a grid that is rounded down leaves out the most.
  Number almost_full(const ProbeVariable& variable, const Freedom& freedom) const;
  /// With variable `i` beyond what an array or an accumulator may have room for.
  std::optional<Point> far_larger(std::vector<Number> values, const Region& region,
                                  std::size_t i) const;
  std::vector<Number> other_values(const ProbeVariable& variable) const;
  /// Keeps a stride large enough that the rows of an output do not overlap.
  void widen_strides(std::vector<Number>& values, const Region& region) const;
  Point point_for(std::vector<Number> values, const Region& region) const;
  void set_range(Point& point) const;
  bool fits(const Point& point, bool in_window) const;

  const Job& job_;
  std::function<bool(const Point&)> admits_;
  Point tuned_;
  std::array<Number, 3> items_in_block_{};
  std::array<Number, 3> usual_items_{};  ///< In a block of the reference.
  std::vector<ProbeVariable> variables_;
};

}  // namespace ktune::detail
