#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/space/points.hpp"

namespace ktune::detail {

/// How many parameters have different values at the two points.
std::size_t changes_between(const Points& points, std::size_t a, std::size_t b);

/// The `count` other points with the fewest changes from `centre`, nearest first. It reads all the
/// points, since in a sampled or tightly constrained space even the nearest may be far.
std::vector<std::size_t> nearest_points(const Points& points, std::size_t centre, std::size_t count,
                                        std::uint64_t seed);

}  // namespace ktune::detail
