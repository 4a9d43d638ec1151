#include "core/work/space/blocks.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t all_threads = 3;
constexpr std::uint64_t largest_extent = 1024;

/// The sizes that a fitted block may have along one axis.
struct Extents {
  std::array<std::uint16_t, 128> sizes{};
  std::size_t count = 0;

  void add(std::uint64_t size) {
    if (count < sizes.size()) sizes[count++] = static_cast<std::uint16_t>(size);
  }
  const std::uint16_t* begin() const { return sizes.data(); }
  const std::uint16_t* end() const { return sizes.data() + count; }
};

Extents extents_along(std::size_t axis, const Shape& shape, const Signature& signature,
                      const OpenNeeds& needs, std::uint64_t most) {
  Extents found;
  const std::uint64_t threads = shape.threads[axis];
  const std::uint64_t usual = shape.block[axis];
  if (threads == 0 || !is_fitted(signature, needs, axis)) {
    if (!signature.unguarded[axis] || threads % usual == 0) found.add(usual);
    // A square tile shrinks along both axes.
    for (std::uint64_t size = usual / 2; needs.is_square && axis < 2 && found.count > 0 && size > 0;
         size /= 2)
      found.add(size);
  } else if (needs.is_single[axis]) {
    const std::uint64_t size =
        signature.unguarded[axis]
            ? threads
            : std::max(std::bit_ceil(std::min(threads, most + 1)), axis == 0 ? usual : 1);
    if (std::min(size, most) >= threads) found.add(size <= most ? size : threads);
  } else {
    for (std::uint64_t size = 1; size <= std::min(threads, signature.cooperates ? usual : most);
         size += signature.cooperates ? size : 1) {
      // The caller has made room for the results of so many blocks.
      if (threads % size == 0 &&
          (!signature.writes_per_block || threads / size <= shape.grid[axis]))
        found.add(size);
    }
  }
  return found;
}

}  // namespace

OpenAxes open_axes(const Definition& definition) {
  const KernelOptions& options = definition.options;
  OpenAxes open;
  // Kernel Tuner's block is what its parameters say, or else 256x1x1.
  if (!definition.rules.block.empty() || options.dialect != Dialect::ktune) return open;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    open.is_open[axis] =
        !options.defaults.contains(block_names[axis]) &&
        std::ranges::find(options.tune, block_names[axis], &Choice::name) == options.tune.end();
  }
  open.grid_sizes_argument =
      open.is_open[0] && std::ranges::any_of(definition.rules.args, [](const ArgumentRule& rule) {
        return rule.count && contains(rule.count->names(), grid_names[0]);
      });
  return open;
}

OpenNeeds::OpenNeeds(const Signature& signature, const OpenAxes& open) {
  const BlockNeeds& shown = signature.block;
  // Any of its constants may be made from a macro of the block, and so hold for one binary only.
  const bool has_macros = contains(signature.names_block, true);
  const auto take = [&](std::size_t axis) {
    least[axis] = shown.least[axis];
    most[axis] = shown.most[axis];
    multiple[axis] = shown.multiple[axis];
  };
  for (std::size_t axis = 0; axis < 3; ++axis) {
    is_free[axis] = open.is_open[axis] && !signature.names_block[axis];
    is_single[axis] = is_free[axis] && shown.is_single[axis];
    if (is_free[axis] &&
        (shown.most[axis] == 1 ? axis > 0 || !open.grid_sizes_argument : !has_macros))
      take(axis);
  }
  if (has_macros || !is_free[0]) return;
  is_doubtful = !shown.doubt.empty();
  if (is_doubtful) least = most = multiple = {};
  if (is_doubtful || !is_free[1]) return;
  take(all_threads);
  is_square = shown.is_square;
}

std::optional<Misfit> OpenNeeds::check(const Block& block) const {
  using Kind = Misfit::Kind;
  for (std::size_t axis = 0; axis <= all_threads; ++axis) {
    const std::uint64_t size = axis == all_threads ? block.total() : block[axis];
    if (size < least[axis]) return Misfit{Kind::too_few, nullptr, axis, least[axis]};
    if (most[axis] != 0 && size > most[axis])
      return Misfit{Kind::too_many, nullptr, axis, most[axis]};
    if (multiple[axis] != 0 && size % multiple[axis] != 0)
      return Misfit{Kind::no_multiple, nullptr, axis, multiple[axis]};
  }
  if (is_square && block.x != block.y) return Misfit{Kind::not_square};
  return std::nullopt;
}

std::optional<Misfit> check_source(const Shape& shape, const Signature& signature) {
  using Kind = Misfit::Kind;
  const OpenNeeds needs(signature, shape.open);
  if (needs.is_doubtful) return Misfit{.kind = Kind::doubt, .text = signature.block.doubt};
  if (auto misfit = needs.check(shape.block)) return misfit;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (needs.is_single[axis] && shape.threads[axis] > shape.block[axis])
      return Misfit{Kind::several_blocks, nullptr, axis, shape.threads[axis]};
    if (signature.unguarded[axis] && shape.is_rounded_up[axis])
      return Misfit{Kind::unguarded, nullptr, axis};
  }
  return std::nullopt;
}

Block suiting_block(Block preferred, const OpenNeeds& needs) {
  const std::uint64_t usual = preferred.total();
  const auto within = [&](std::size_t axis, std::uint64_t size) {
    const std::uint64_t least = needs.least[axis];
    const std::uint64_t most = needs.most[axis] == 0 ? UINT32_MAX : needs.most[axis];
    if (size < least) return std::min(std::bit_ceil(least), most);
    return size <= most ? size : std::bit_floor(most) >= least ? std::bit_floor(most) : most;
  };
  bool has_flat_axis = false;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    has_flat_axis = has_flat_axis || (needs.most[axis] == 1 && preferred[axis] > 1);
    preferred[axis] = within(axis, preferred[axis]);
  }
  if (needs.is_square) {
    preferred.x = preferred.y = within(1, within(0, std::min(preferred.x, preferred.y)));
    return preferred;
  }
  // The axes that are left free make up for the others.
  const std::uint64_t wanted =
      within(all_threads, has_flat_axis ? usual : std::min(usual, preferred.total()));
  for (std::size_t axis = 3; axis-- > 0;) {
    while (needs.is_free[axis] && preferred.total() > wanted && preferred[axis] % 2 == 0 &&
           preferred[axis] / 2 >= std::max(needs.least[axis], needs.multiple[axis]))
      preferred[axis] /= 2;
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::uint64_t others = preferred.total() / preferred[axis];
    const std::uint64_t size = within(axis, wanted / others);
    if (needs.is_free[axis] && preferred[axis] > 1 && size > preferred[axis] &&
        wanted % others == 0 && size * others <= wanted &&
        size * others >= needs.least[all_threads])
      preferred[axis] = size;
  }
  return preferred;
}

double remoteness(const Block& block, const Block& preferred) {
  double distance = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double steps =
        std::log2(static_cast<double>(block[axis]) / static_cast<double>(preferred[axis]));
    distance += steps > 0 ? 1.01 * steps : -steps;
  }
  return distance;
}

bool is_fitted(const Signature& signature, const OpenNeeds& needs, std::size_t axis) {
  return needs.is_free[axis] && !needs.fixes(axis) && !needs.is_doubtful &&
         (signature.unguarded[axis] || needs.is_single[axis]);
}

std::optional<Block> fitted_block(const Shape& shape, const Signature& signature,
                                  const Rules& rules, Bindings bindings, const Limits& limits,
                                  std::uint64_t most_threads, std::uint64_t wanted_threads) {
  const OpenNeeds needs(signature, shape.open);
  std::array<Extents, 3> extents;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    extents[axis] = extents_along(
        axis, shape, signature, needs,
        std::min<std::uint64_t>({limits.max_block[axis], most_threads, largest_extent}));
  }
  std::optional<Block> best;
  double least_distance = 0;
  const auto consider = [&](const Block& block) {
    if (block.total() > most_threads || needs.check(block)) return;
    const double distance = remoteness(Block(block.total()), Block(wanted_threads)) +
                            remoteness(block, shape.block) / 4 + (block.x < block.y ? 0.01 : 0);
    if (best && distance >= least_distance) return;
    bindings.bind(block);
    if (check_constraints(rules, bindings)) return;
    best = block;
    least_distance = distance;
  };
  for (const std::uint64_t x : extents[0]) {
    for (const std::uint64_t y : extents[1]) {
      for (const std::uint64_t z : extents[2]) consider(Block(x, y, z));
    }
  }
  return best;
}

}  // namespace ktune::detail
