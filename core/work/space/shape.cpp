#include "core/work/space/shape.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "core/work/capture/capture.hpp"
#include "core/work/source/language.hpp"
#include "core/work/space/blocks.hpp"
#include "core/work/space/modes.hpp"

namespace ktune::detail {
namespace {

using Kind = Misfit::Kind;

std::uint64_t divide_up(std::uint64_t a, std::uint64_t b) { return a / b + (a % b != 0 ? 1 : 0); }

const Value* find_in(const Values& values, std::string_view name) {
  const auto found = values.find(name);
  return found == values.end() ? nullptr : &found->second;
}

Block block_of(const Rules& rules, const Values& config, const Bindings& bindings) {
  Block block;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (axis < rules.block.size()) {
      if (bindings.can_evaluate(rules.block[axis]))
        block[axis] = bindings.count(rules.block[axis], 1);
    } else if (const Value* listed = find_in(config, block_names[axis])) {
      block[axis] = listed->integer();
    }
  }
  return block;
}

/// Whether it holds for a spread of values of the sizes that the problem lacks.
bool holds_for_any(const Expression& constraint, const Definition& definition, const Values& config,
                   const Problem& problem, const Shape& shape) {
  constexpr std::int64_t awkward[] = {1,   2,    3,    5,    7,     16,      67,        96,
                                      127, 1000, 1023, 4096, 65537, 1000003, 2147483647};
  constexpr std::size_t count = std::size(awkward);
  Problem trial = problem;
  const Bindings bindings(definition, config, trial, shape);
  try {
    for (std::size_t round = 0; round < 3 * count; ++round) {
      for (std::size_t i = 0; i < max_named_sizes; ++i) {
        if (problem.sizes[i] == Problem::unknown)
          trial.sizes[i] = awkward[(round + round / count * i) % count];
      }
      if (!constraint.holds(bindings)) return false;
    }
  } catch (const InputError&) {
    return false;
  }
  return true;
}

/// Whether it says only which blocks suit a size, which is the caller's affair if it gives one.
bool is_about_blocks_only(const Expression& constraint, const Values& config) {
  const auto is_block = [](const std::string& name) {
    return contains(block_names, name) || contains(grid_names, name);
  };
  return std::ranges::any_of(constraint.names(), is_block) &&
         std::ranges::none_of(constraint.names(), [&](const std::string& name) {
           return !is_block(name) && config.contains(name);
         });
}

std::optional<Misfit> check_block(const Block& block, const Limits& limits) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (block[axis] > limits.max_block[axis]) {
      return Misfit{Kind::block, nullptr, axis, limits.max_block[axis]};
    }
  }
  if (block.total() > limits.max_threads)
    return Misfit{Kind::threads, nullptr, 0, limits.max_threads};
  return std::nullopt;
}

std::optional<Misfit> cover(const Definition& definition, const Range& range,
                            const Bindings& bindings, Shape& shape) {
  const Rules& rules = definition.rules;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (axis < rules.grid.size()) {
      shape.grid[axis] = bindings.count(rules.grid[axis]);
      continue;
    }
    const std::uint64_t each =
        axis < rules.per_thread.size() ? bindings.count(rules.per_thread[axis], 1) : 1;
    const std::uint64_t threads = divide_up(range[axis], each);
    shape.grid[axis] = divide_up(threads, shape.block[axis]);
    const bool is_inexact = range[axis] % each != 0 || threads % shape.block[axis] != 0;
    if (definition.options.exact && is_inexact)
      return Misfit{Kind::inexact, nullptr, axis, range[axis]};
    // A block may have an axis that the range lacks, such as one of warps.
    if (axis >= range.dimensions || range.total() == 0) continue;
    shape.threads[axis] = threads;
    shape.is_rounded_up[axis] = is_inexact;
  }
  return std::nullopt;
}

std::optional<Misfit> check_shared(const Shape& shape, std::int64_t static_bytes,
                                   const Limits& limits) {
  const auto taken = static_cast<std::uint64_t>(std::max<std::int64_t>(static_bytes, 0));
  const std::uint64_t left = limits.max_shared_bytes - std::min(taken, limits.max_shared_bytes);
  if (shape.shared_bytes > left) return Misfit{Kind::shared, nullptr, 0, left};
  return std::nullopt;
}

std::optional<Misfit> check_grid(const Shape& shape, const Limits& limits) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::uint64_t most = most_blocks(shape.block, axis, limits);
    if (shape.grid[axis] > most) return Misfit{Kind::grid, nullptr, axis, most};
  }
  return std::nullopt;
}

}  // namespace

Problem::Problem(const Rules& rules, const Range& items) : Problem() {
  range = items;
  for (std::size_t axis = 0; axis < rules.range.size(); ++axis) {
    if (const auto size = rules.size_named_by(rules.range[axis])) {
      sizes[*size] = static_cast<std::int64_t>(items[axis]);
    }
  }
}

void Problem::name(const Definition& definition, const Values& named) {
  const std::vector<std::string>& names = definition.rules.sizes;
  for (const auto& [size, value] : named) {
    const auto found = std::ranges::find(names, size);
    if (found == names.end()) {
      throw InputError(
          fmt::format("{} has no size \"{}\"{}", definition.label(), size, suggest(size, names)));
    }
    sizes[found - names.begin()] = value.integer();
  }
}

Size Problem::to_size(const Rules& rules) const {
  Size size{range.value_or(Range())};
  for (std::size_t i = 0; i < rules.sizes.size(); ++i) {
    if (sizes[i] != unknown) size.named[rules.sizes[i]] = sizes[i];
  }
  return size;
}

std::vector<Values> sizes_of(const Definition& definition) {
  if (definition.capture) return {definition.capture->size.named};
  return definition.options.sizes.empty() ? std::vector<Values>(1) : definition.options.sizes;
}

Problem problem_for(const Definition& definition, const Values& named, const Values& shared) {
  const Rules& rules = definition.rules;
  Problem problem;
  problem.name(definition, named);
  if (definition.capture) {
    if (named != definition.capture->size.named)
      throw InputError(definition.label() + " was captured at one size, which cannot be changed");
    problem.range = definition.capture->size.range;
    problem.cluster = definition.capture->cluster;
    return problem;
  }
  Values config = shared;
  config.insert(definition.options.defaults.begin(), definition.options.defaults.end());
  for (const Choice& choice : definition.options.tune)
    config.emplace(choice.name, choice.values.front());
  const Bindings bindings(definition, config, problem);
  Range range;
  range.dimensions = std::max<std::uint32_t>(1, static_cast<std::uint32_t>(rules.range.size()));
  for (std::size_t axis = 0; axis < rules.range.size(); ++axis) {
    range[axis] = bindings.count(rules.range[axis]);
  }
  problem.range = range;
  return problem;
}

const Value* Bindings::find(std::string_view name) const {
  const auto number = [this](std::size_t slot, auto value) { return &(numbers_[slot] = value); };
  if (const std::size_t axis = name.empty() ? 3 : name.back() - 'x'; axis < 3) {
    if (block_ && name == block_names[axis]) return number(axis, (*block_)[axis]);
    if (grid_ && name == grid_names[axis]) return number(3 + axis, (*grid_)[axis]);
    if (problem_.range && name == range_names[axis])
      return number(6 + axis, (*problem_.range)[axis]);
  }
  const std::vector<std::string>& sizes = definition_.rules.sizes;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (name == sizes[i] && problem_.sizes[i] != Problem::unknown) {
      return number(9 + i, problem_.sizes[i]);
    }
  }
  for (const Values* values : {&config_, &definition_.variant, &definition_.options.defines}) {
    if (const Value* value = find_in(*values, name)) return value;
  }
  static const Value no_preference{std::string(cache_configs[0])};
  return name == cache_config_name ? &no_preference : nullptr;
}

bool Bindings::can_evaluate(const Expression& expression) const {
  return std::ranges::all_of(expression.names(),
                             [this](const std::string& name) { return find(name) != nullptr; });
}

std::uint64_t Bindings::count(const Expression& expression, std::int64_t least) const {
  for (const std::string& name : expression.names()) {
    if (find(name) != nullptr) continue;
    throw InputError(fmt::format(
        "{}: \"{}\" needs {}, which is not known here{}", expression.place(), expression.text(),
        name,
        contains(definition_.rules.sizes, name)
            ? ". List it in `sizes`, tie it to an argument in `args`, or pass it to plan()"
            : ""));
  }
  const std::int64_t value = expression.integer(*this);
  if (value < least) {
    throw InputError(fmt::format("{}: \"{}\" is {}, but must be at least {}", expression.place(),
                                 expression.text(), value, least));
  }
  return value;
}

std::string Misfit::explain(const Shape& shape) const {
  const std::string block = to_string(shape.block);
  const std::string_view name = std::array{"x", "y", "z", "all"}[axis];
  switch (kind) {
    case Kind::unknown_size:
      return fmt::format(
          "\"{0}\" ({1}) needs the size {2}, which this launch does not know. Tie it to an "
          "argument in `args`, as in NAME = \"{2}\", or pass it to plan()",
          constraint->text(), constraint->place(), text);
    case Kind::doubt:
      return fmt::format(
          "its source does not show which block it is written for: {}. Give it a `block`, or "
          "launch it with a grid and a block",
          text);
    case Kind::too_few:
    case Kind::too_many:
    case Kind::no_multiple:
      return fmt::format(
          "the block is {}, but the source is written for {} {} threads in {}. If it suits others, "
          "give it a `block`",
          block,
          kind == Kind::too_few    ? "at least"
          : kind == Kind::too_many ? "at most"
                                   : "a multiple of",
          limit, name);
    case Kind::not_square:
      return fmt::format("the block is {}, but the source transposes a square tile", block);
    case Kind::several_blocks:
      return fmt::format(
          "it never reads its block's index in {}, so the {} threads there must be one block, and "
          "no block that it suits has them. Index by block too, or give it a `block` and a `grid`",
          name, limit);
    case Kind::unguarded:
      return fmt::format(
          "it has no bounds guard in {} or goes by the size of its grid, and blocks of {} do not "
          "cover the range exactly. Guard it, launch a range that they divide, or give it a `grid` "
          "if the threads beyond do no harm",
          name, block);
    case Kind::constraint:
      return fmt::format("it breaks \"{}\" ({})", constraint->text(), constraint->place());
    case Kind::threads:
      return fmt::format("the block {} has more than the {} threads allowed", block, limit);
    case Kind::block:
      return fmt::format("the block {} is larger in {} than the {} allowed", block, name, limit);
    case Kind::required:
      return fmt::format("the block is {}, but the kernel requires {} in {}", block, limit, name);
    case Kind::inexact:
      return fmt::format("the kernel is exact, and blocks of {} do not divide the range's {} in {}",
                         block, limit, name);
    case Kind::grid:
      return fmt::format("it takes {} blocks of {} in {}, and the device allows {}",
                         shape.grid[axis], block, name, limit);
    case Kind::shared:
      return fmt::format("it takes {} bytes of dynamic shared memory, and the device has {} left",
                         shape.shared_bytes, limit);
    default:
      return explain_modes(*this, shape);
  }
}

std::uint32_t dimensions_of(const Definition& definition, const Problem& problem) {
  const Rules& rules = definition.rules;
  std::size_t dimensions = std::max({rules.range.size(), rules.block.size(), rules.grid.size()});
  if (problem.range)
    return std::max(problem.range->dimensions, static_cast<std::uint32_t>(dimensions));
  if (dimensions == 0)
    dimensions = definition.mentions.block[2] ? 3 : definition.mentions.block[1] ? 2 : 1;
  return static_cast<std::uint32_t>(dimensions);
}

std::optional<Misfit> lay_out(const Definition& definition, const Values& config,
                              const Problem& problem, const Limits& limits, Shape& shape,
                              const Shape* fixed) {
  const Rules& rules = definition.rules;
  const bool plain = is_plain(definition.language);
  Bindings bindings(definition, config, problem);
  shape = {};
  if (!plain) shape.block = fixed != nullptr ? fixed->block : block_of(rules, config, bindings);
  shape.block.dimensions = shape.grid.dimensions =
      std::max<std::uint32_t>(dimensions_of(definition, problem), shape.block.z > 1   ? 3
                                                                  : shape.block.y > 1 ? 2
                                                                                      : 1);
  bindings.bind(shape.block);
  // Constraints come first, since they may be what keeps the other formulas meaningful.
  if (auto misfit = check_constraints(rules, bindings)) return misfit;
  if (plain) return std::nullopt;
  if (auto misfit = check_block(shape.block, limits)) return misfit;
  if (!problem.range) return lay_out_modes(definition, problem, bindings, shape);

  for (const Expression& extent : rules.block) bindings.count(extent, 1);
  if (fixed != nullptr) {
    for (std::size_t axis = 0; axis < 3; ++axis) shape.grid[axis] = fixed->grid[axis];
  } else if (auto misfit = cover(definition, *problem.range, bindings, shape)) {
    return misfit;
  } else {
    shape.open = open_axes(definition);
  }
  if (auto misfit = lay_out_modes(definition, problem, bindings, shape)) return misfit;
  bindings.bind(shape.grid);
  if (const Value* preference = find_in(config, cache_config_name)) {
    const auto* found =
        std::ranges::find(cache_configs, std::get<std::string>(preference->variant()));
    shape.cache_config = static_cast<std::uint32_t>(found - cache_configs.begin());
  }
  if (const Value* percent = find_in(config, carveout_name))
    shape.shared_carveout = static_cast<std::uint32_t>(percent->integer() + 1);
  return follow_grid(rules, bindings, limits, shape);
}

std::optional<Misfit> follow_grid(const Rules& rules, const Bindings& bindings,
                                  const Limits& limits, Shape& shape) {
  for (const Expression& constraint : rules.where) {
    const auto is_grid = [](std::string_view name) { return name.starts_with("grid_"); };
    if (std::ranges::any_of(constraint.names(), is_grid) && bindings.can_evaluate(constraint) &&
        !constraint.holds(bindings))
      return Misfit{Kind::constraint, &constraint};
  }
  if (rules.shared) shape.shared_bytes = bindings.count(*rules.shared);
  if (auto misfit = check_grid(shape, limits)) return misfit;
  return check_shared(shape, 0, limits);
}

std::optional<Misfit> check_constraints(const Rules& rules, const Bindings& bindings) {
  for (const Expression& constraint : rules.where) {
    if (bindings.can_evaluate(constraint) && !constraint.holds(bindings)) {
      return Misfit{Kind::constraint, &constraint};
    }
  }
  return std::nullopt;
}

std::optional<Misfit> check_unknown_sizes(const Definition& definition, const Values& config,
                                          const Problem& problem, const Shape& shape,
                                          std::uint32_t told_later, bool may_hold_anyway,
                                          bool is_explicit) {
  const Rules& rules = definition.rules;
  for (const Expression& constraint : rules.where) {
    for (std::size_t i = 0; i < rules.sizes.size(); ++i) {
      if (problem.sizes[i] != Problem::unknown || (told_later >> i & 1) != 0 ||
          !contains(constraint.names(), rules.sizes[i]))
        continue;
      if (is_explicit && is_about_blocks_only(constraint, config)) break;
      if (may_hold_anyway && holds_for_any(constraint, definition, config, problem, shape)) break;
      return Misfit{.kind = Kind::unknown_size, .constraint = &constraint, .text = rules.sizes[i]};
    }
  }
  return std::nullopt;
}

std::uint64_t most_blocks(const Block& block, std::size_t axis, const Limits& limits) {
  return std::min(limits.max_grid[axis], limits.max_items[axis] / block[axis]);
}

std::optional<Misfit> check_fit(const Shape& shape, const Signature& signature,
                                const Resources& resources, const Limits& limits) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::uint32_t required = signature.required_block[axis];
    if (required != 0 && shape.block[axis] != required) {
      return Misfit{Kind::required, nullptr, axis, required};
    }
  }
  for (const std::int64_t most : {resources.max_threads, std::int64_t{signature.max_threads}}) {
    if (most > 0 && std::cmp_greater(shape.block.total(), most)) {
      return Misfit{Kind::threads, nullptr, 0, static_cast<std::uint64_t>(most)};
    }
  }
  if (auto misfit = check_shared(shape, resources.shared_bytes, limits)) return misfit;
  return check_source(shape, signature);
}

}  // namespace ktune::detail
