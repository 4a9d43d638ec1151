#pragma once

// What a launch tells of its problem.

#include <ktune/plugin.h>

#include <span>

#include "core/work/space/shape.hpp"
#include "jit/arguments/arguments.hpp"

namespace ktune::detail {

/// For an explicit grid, its threads.
inline Range range_of(const Launch& shape) {
  if (!shape.explicit_block) return shape.range;
  Range threads(shape.grid.x * shape.block.x, shape.grid.y * shape.block.y,
                shape.grid.z * shape.block.z);
  threads.dimensions = std::max(shape.grid.dimensions, shape.block.dimensions);
  return threads;
}

/// Throws an InputError for a shape that the kernel cannot have.
Problem problem_of(const Definition& definition, const Launch& shape);

/// Sets the sizes that the flat arguments tell.
inline void read_sizes(std::span<const SizeSource> sources, Arguments flat, Problem& problem) {
  for (const SizeSource& source : sources) {
    if (const auto size = size_in(flat, source)) problem.sizes[source.size] = *size;
  }
}

/// The grid and block of a launch, as a kernel's formulas may name them.
Shape shape_of(const ktune_launch& launch);

}  // namespace ktune::detail
