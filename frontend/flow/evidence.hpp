#pragma once

// The signs in a kernel of the block that it is written for.

#include <set>

#include "frontend/flow/intervals.hpp"

namespace ktune::detail::frontend {

inline constexpr std::int64_t largest_block = 1024;

/// What the addresses say of one axis of the block.
struct Strides {
  std::set<std::int64_t> certain;  ///< As in blockIdx.x * 16 + threadIdx.x. Several conflict.
  std::set<std::int64_t> likely;   ///< As in threadIdx.y * 16 + threadIdx.x, which may be padded.
  std::set<std::int64_t> guarded;  ///< A stride that a guard also keeps the thread below.
  std::int64_t least = 0;          ///< From threadIdx.x < 64.
  std::int64_t reached = 0;    ///< From a write under threadIdx.x >= 64, which takes 65 threads.
  std::int64_t most = 0;       ///< A tile of the range that a loop goes through by blockDim.
  std::int64_t multiple = 0;   ///< From threadIdx.x % 32.
  bool follows_block = false;  ///< Some address strides by blockDim.
  bool has_several_items = false;  ///< A thread covers several items of its block's tile.
  bool has_variable_stride = false;
  bool is_used = false;   ///< Some address outside the block grows with the thread's index.
  bool is_looped = true;  ///< Each of those is in a loop that starts at that index.
  bool is_alone = false;  ///< One of them has neither the block's index nor a bound.
};
std::array<Strides, 4> read_strides(const Flow& flow);

/// What the static and dynamic shared arrays say of one axis.
struct ArrayLimits {
  std::int64_t least = 0;   ///< A smaller block would read what no thread wrote.
  std::int64_t likely = 0;  ///< The same, if reads of unknown place reach the array's end.
  std::int64_t most = 0;    ///< A larger one would write beyond an array, or what is never read.
  bool is_transposed = false;
};
/// `known` has the extents that are settled, and 0 for the others.
std::array<ArrayLimits, 4> read_arrays(const Flow& flow, const Extents& known);

/// As Signature::shared_for_block has it.
std::array<std::uint32_t, 2> dynamic_shared_need(const Flow& flow, const Extents& known);

}  // namespace ktune::detail::frontend
