#include "jit/launch/problem.hpp"

#include <fmt/core.h>

namespace ktune::detail {

Problem problem_of(const Definition& definition, const Launch& shape) {
  const Rules& rules = definition.rules;
  Problem problem;
  if (shape.explicit_block) {
    if (shape.block.x == 0 || shape.block.y == 0 || shape.block.z == 0)
      throw InputError(fmt::format("{}: the block {} has no threads", definition.label(),
                                   to_string(shape.block)));
    problem.range = range_of(shape);
  } else if (shape.range.dimensions >= rules.range.size()) {
    problem = {rules, shape.range};
  } else {
    throw InputError(fmt::format(
        "{}: its `range` has {} dimensions ({}), but it was given the range {}", definition.label(),
        rules.range.size(), rules.range.front().place(), to_string(shape.range)));
  }
  problem.cluster = shape.cluster_blocks;
  problem.shared_bytes = shape.shared_bytes;
  return problem;
}

Shape shape_of(const ktune_launch& launch) {
  Shape shape{Grid(launch.grid[0], launch.grid[1], launch.grid[2]),
              Block(launch.block[0], launch.block[1], launch.block[2])};
  shape.grid.dimensions = shape.block.dimensions = launch.dimensions;
  return shape;
}

}  // namespace ktune::detail
