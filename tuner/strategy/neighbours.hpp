#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/work/space/points.hpp"
#include "tuner/elements.hpp"

namespace ktune::detail {

/// Finds points that are like a given one.
class Neighbours {
 public:
  explicit Neighbours(const Points& points);

  /// How many parameters have different values at the two points.
  std::size_t changes(std::size_t a, std::size_t b) const;
  /// The `count` other points with the fewest changes from `centre`. Lots settle ties, and favour
  /// short steps along the lists of values. It looks at all points, since in a sampled or tightly
  /// constrained space even the nearest may be far.
  std::vector<std::size_t> nearest(std::size_t centre, std::size_t count, Random& random) const;

 private:
  const Points& points_;
  std::size_t words_;
  /// For each point, `words_` words with the low byte of each varying parameter's position. They
  /// rule out most points several times faster than the positions do.
  std::vector<std::uint64_t> sketches_;
};

}  // namespace ktune::detail
