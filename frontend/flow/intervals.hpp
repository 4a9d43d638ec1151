#pragma once

#include "frontend/flow/flow.hpp"

namespace ktune::detail::frontend {

/// A block, with the number of its threads last.
using Extents = std::array<std::int64_t, 4>;

struct Interval {
  static constexpr std::int64_t endless = std::int64_t{1} << 40;

  std::int64_t low = -endless;
  std::int64_t high = endless;

  bool is_empty() const { return low > high; }
  bool is_bounded() const { return low > -endless / 2 && high < endless / 2; }
};

/// The values that a polynomial takes in one block, under some guards.
class Intervals {
 public:
  /// If `is_attained`, what is uncertain counts as 0, so that the high end is really reached.
  Intervals(const Flow& flow, const Guards& guards, const Extents& block, bool is_attained = false);

  /// Empty if no thread of this block gets past the guards.
  Interval of(const Polynomial& polynomial) const;

 private:
  Interval of_atom(int id, int depth) const;
  Interval plainly(const Polynomial& polynomial, int depth = 0) const;

  const Symbols& symbols_;
  Extents block_;
  bool is_attained_ = false;
  bool is_reached_ = true;
  std::vector<Polynomial> negatives_;
  mutable std::map<int, Interval> atoms_;
};

}  // namespace ktune::detail::frontend
