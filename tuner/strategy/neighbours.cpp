#include "tuner/strategy/neighbours.hpp"

#include <algorithm>
#include <queue>
#include <tuple>

#include "tuner/elements.hpp"

namespace ktune::detail {

std::size_t changes_between(const Points& points, std::size_t a, std::size_t b) {
  const std::size_t width = points.parameters.size();
  const std::uint32_t* first = points.positions.data() + a * width;
  const std::uint32_t* second = points.positions.data() + b * width;
  std::size_t changes = 0;
  for (std::size_t i = 0; i < width; ++i) changes += first[i] != second[i] ? 1 : 0;
  return changes;
}

std::vector<std::size_t> nearest_points(const Points& points, std::size_t centre, std::size_t count,
                                        std::uint64_t seed) {
  Random random(seed);
  // Changes, a lot that settles ties, and the point. The farthest is on top.
  std::priority_queue<std::tuple<std::size_t, std::uint64_t, std::size_t>> kept;
  for (std::size_t point = 0; point < points.count; ++point) {
    const std::size_t changes = changes_between(points, centre, point);
    if (point == centre || (kept.size() == count && changes > std::get<0>(kept.top()))) continue;
    const std::tuple entry(changes, random.next(), point);
    if (kept.size() == count && entry > kept.top()) continue;
    kept.push(entry);
    if (kept.size() > count) kept.pop();
  }
  std::vector<std::size_t> nearest(kept.size());
  for (; !kept.empty(); kept.pop()) nearest[kept.size() - 1] = std::get<2>(kept.top());
  return nearest;
}

}  // namespace ktune::detail
