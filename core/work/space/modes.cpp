#include "core/work/space/modes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace ktune::detail {
namespace {

/// No device comes near it, and it keeps the arithmetic within its types.
constexpr std::uint64_t longest_cluster = 255;

void round_to_clusters(Shape& shape) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::uint64_t size = shape.modes.cluster[axis];
    if (const std::uint64_t rest = shape.grid[axis] % size; rest != 0) {
      shape.grid[axis] += std::min(size - rest, UINT64_MAX - shape.grid[axis]);
      shape.is_padded[axis] = true;
      shape.block.dimensions = shape.grid.dimensions =
          std::max(shape.grid.dimensions, static_cast<std::uint32_t>(axis + 1));
    }
  }
}

bool sizes_argument_by_grid(const Rules& rules, std::size_t axis) {
  return std::ranges::any_of(rules.args, [&](const ArgumentRule& rule) {
    return rule.count && contains(rule.count->names(), grid_names[axis]);
  });
}

/// Whether the source shows that blocks beyond those that were asked for change no result.
bool bears_more_blocks(const Definition& definition, const Signature& signature, std::size_t axis) {
  if (definition.options.exact || !signature.is_analysed || signature.unguarded[axis] ||
      signature.block.is_single[axis])
    return false;
  if (signature.writes_per_block && !sizes_argument_by_grid(definition.rules, axis)) return false;
  return signature.has_guard[axis] || !signature.reads_index[axis];
}

std::optional<Misfit> settle_cluster(const Definition& definition, const Signature& signature,
                                     const Limits* device, bool has_grid, Shape& shape) {
  const Grid asked = shape.grid;
  if (signature.cluster[0] != 0 && shape.modes.cluster != signature.cluster) {
    if (shape.modes.has_cluster() || !definition.rules.cluster.empty())
      return Misfit{.kind = Misfit::Kind::other_cluster, .text = "its __cluster_dims__"};
    shape.modes.cluster = signature.cluster;
    if (has_grid) round_to_clusters(shape);
  }
  if (device != nullptr && shape.modes.cluster_grid().total() > device->max_cluster)
    return Misfit{Misfit::Kind::cluster, nullptr, 0, device->max_cluster};
  for (std::size_t axis = 0; axis < 3 && shape.grid.total() != 0; ++axis) {
    const bool is_compiled_in = definition.mentions.grid[axis] && shape.grid[axis] != asked[axis];
    if (shape.is_padded[axis] &&
        (is_compiled_in || !bears_more_blocks(definition, signature, axis)))
      return Misfit{Misfit::Kind::padded, nullptr, axis};
  }
  return std::nullopt;
}

/// A grid that was given stays, and so does one that the code, `where` or `shared` goes by.
bool may_shrink(const Definition& definition, const Signature& signature, const Shape& shape,
                std::size_t axis) {
  const Rules& rules = definition.rules;
  const auto names_grid = [&](const Expression& expression) {
    return contains(expression.names(), grid_names[axis]);
  };
  return signature.strides_by_grid[axis] && shape.threads[axis] != 0 &&
         !definition.mentions.grid[axis] && std::ranges::none_of(rules.where, names_grid) &&
         !(rules.shared && names_grid(*rules.shared));
}

}  // namespace

std::optional<Misfit> lay_out_modes(const Definition& definition, const Problem& problem,
                                    const Bindings& bindings, Shape& shape) {
  const Rules& rules = definition.rules;
  Modes& modes = shape.modes;
  modes.cooperative = definition.options.cooperative.value_or(false);
  modes.overlap = rules.overlap && (problem.range || bindings.can_evaluate(*rules.overlap)) &&
                  rules.overlap->holds(bindings);
  if (rules.cluster.empty() && problem.cluster[0] == 0) return std::nullopt;
  for (std::size_t axis = 0; axis < rules.cluster.size(); ++axis) {
    if (!problem.range && !bindings.can_evaluate(rules.cluster[axis])) continue;
    const std::uint64_t size = bindings.count(rules.cluster[axis], 1);
    modes.cluster[axis] = static_cast<std::uint32_t>(std::min(size, longest_cluster));
  }
  if (problem.cluster[0] != 0) {
    if (!rules.cluster.empty() && !std::ranges::equal(modes.cluster, problem.cluster))
      return Misfit{.kind = Misfit::Kind::other_cluster, .text = "the launch's own"};
    std::ranges::copy(problem.cluster, modes.cluster.begin());
  }
  if (problem.range) round_to_clusters(shape);
  return std::nullopt;
}

std::optional<Misfit> settle_modes(const Definition& definition, const Values& config,
                                   const Problem& problem, const Signature& signature,
                                   const Limits* device, Shape& shape) {
  Modes& modes = shape.modes;
  if (modes == Modes() && signature.cluster[0] == 0 && !signature.syncs_grid &&
      !signature.tests_cooperation)
    return std::nullopt;
  const Grid asked = shape.grid;
  if (auto misfit = settle_cluster(definition, signature, device, problem.range.has_value(), shape))
    return misfit;
  if (device == nullptr) return std::nullopt;
  const std::optional<bool>& stated = definition.options.cooperative;
  const bool must_cooperate = stated.value_or(signature.syncs_grid);
  if (must_cooperate && !device->has_cooperative) return Misfit{Misfit::Kind::cannot_cooperate};
  // One that asks cooperates in all its launches, since after one such launch the driver may go on
  // telling it that it does.
  modes.cooperative =
      must_cooperate || (!stated && signature.tests_cooperation && device->has_cooperative);
  // A kernel that never waits would race with the one before it, and let later ones overtake that.
  modes.overlap =
      modes.overlap && device->has_overlap && signature.waits_for_predecessor && !modes.cooperative;

  Leeway& leeway = shape.leeway;
  for (std::size_t axis = 0; axis < 3; ++axis)
    leeway.may_shrink[axis] = may_shrink(definition, signature, shape, axis);
  leeway.shared_bytes = problem.shared_bytes;
  if (signature.uses_dynamic_shared && !definition.rules.shared && shape.threads[0] != 0) {
    const auto [each, besides] = signature.shared_for_block;
    leeway.shared_bytes = std::max(leeway.shared_bytes, each * shape.block.total() + besides);
  }
  if (shape.grid == asked) return std::nullopt;
  const std::uint64_t shared_bytes = shape.shared_bytes;
  const auto misfit =
      follow_grid(definition.rules, Bindings(definition, config, problem, shape), *device, shape);
  shape.shared_bytes = std::max(shape.shared_bytes, shared_bytes);
  return misfit;
}

std::optional<Misfit> fit_to_device(std::uint64_t resident, Shape& shape) {
  const Modes& modes = shape.modes;
  if (resident == 0 && modes.has_cluster()) return Misfit{Misfit::Kind::no_room_for_cluster};
  if (!modes.cooperative || shape.grid.total() <= resident) return std::nullopt;
  Grid grid = shape.grid;
  for (std::size_t axis = 3; axis-- > 0 && grid.total() > resident;) {
    if (!shape.leeway.may_shrink[axis]) continue;
    const std::uint64_t others = grid.total() / grid[axis];
    grid[axis] =
        std::max<std::uint64_t>(resident / others / modes.cluster[axis], 1) * modes.cluster[axis];
  }
  if (grid.total() > resident) return Misfit{Misfit::Kind::not_resident, nullptr, 0, resident};
  shape.grid = grid;
  return std::nullopt;
}

std::string explain_modes(const Misfit& misfit, const Shape& shape) {
  const std::string cluster = to_string(shape.modes.cluster_grid());
  switch (misfit.kind) {
    case Misfit::Kind::cluster:
      return misfit.limit <= 1
                 ? fmt::format("it has clusters of {} blocks, and the device has none", cluster)
                 : fmt::format("it has clusters of {} blocks, and the device allows {}", cluster,
                               misfit.limit);
    case Misfit::Kind::other_cluster:
      return fmt::format("the cluster of {} blocks differs from {}", cluster, misfit.text);
    case Misfit::Kind::no_room_for_cluster:
      return fmt::format("the device has no room for a cluster of {} blocks of {} threads", cluster,
                         to_string(shape.block));
    case Misfit::Kind::padded:
      return fmt::format(
          "its blocks in {} do not fill whole clusters of {}, and its source does not show that "
          "more blocks do no harm. Launch whole clusters, guard it, or give it a `grid` that is "
          "rounded up to them",
          "xyz"[misfit.axis], cluster);
    case Misfit::Kind::cannot_cooperate:
      return "it needs a cooperative launch, and the device has none";
    default:
      return fmt::format(
          "it needs a cooperative launch, and the device holds only {} of its {} blocks of {} at "
          "once. Launch it by range with loops that stride by the grid, or give it a smaller "
          "`grid`",
          misfit.limit, shape.grid.total(), to_string(shape.block));
  }
}

}  // namespace ktune::detail
