#pragma once

// Blocks that suit what a kernel's source shows. Nothing here allocates.

#include "core/work/space/shape.hpp"

namespace ktune::detail {

OpenAxes open_axes(const Definition& definition);

/// A signature's BlockNeeds, without those that the author's own statements replace.
struct OpenNeeds {
  OpenNeeds() = default;
  OpenNeeds(const Signature& signature, const OpenAxes& open);

  /// Whether the source leaves one size only along that axis.
  bool fixes(std::size_t axis) const { return most[axis] != 0 && least[axis] == most[axis]; }
  std::optional<Misfit> check(const Block& block) const;

  std::array<std::uint32_t, 4> least{};
  std::array<std::uint32_t, 4> most{};
  std::array<std::uint32_t, 4> multiple{};
  std::array<bool, 3> is_single{};
  std::array<bool, 3> is_free{};  ///< Neither the options nor the source's macros say what it is.
  bool is_square = false;
  bool is_doubtful = false;
};

/// Checks a shape against the block that the source shows, and against its lack of guards.
std::optional<Misfit> check_source(const Shape& shape, const Signature& signature);

/// The block that meets the needs and is most like `preferred`.
Block suiting_block(Block preferred, const OpenNeeds& needs);

/// How unlike the preferred block it is. Of two that are equally far, the smaller is nearer.
double remoteness(const Block& block, const Block& preferred);

/// Whether a launch may get a block that is fitted to its range along that axis.
bool is_fitted(const Signature& signature, const OpenNeeds& needs, std::size_t axis);

/// A block in place of the shape's that covers its range exactly where it must, with about
/// `wanted_threads` and at most `most_threads`. Empty if none suits the kernel.
std::optional<Block> fitted_block(const Shape& shape, const Signature& signature,
                                  const Rules& rules, Bindings bindings, const Limits& limits,
                                  std::uint64_t most_threads, std::uint64_t wanted_threads);

}  // namespace ktune::detail
