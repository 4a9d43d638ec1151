// The part of Program that finds a configuration where no record serves.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "core/work/manifest/collect.hpp"
#include "jit/program.hpp"
#include "tuner/job/size_sources.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_defaults = 20000;
/// How many binaries one launch may get in search of a default that fits.
constexpr std::size_t most_default_builds = 16;

/// What compilers say when the block is too large or too small for a source.
constexpr std::string_view words_of_misfits[] = {
    "static_assert", "static assert",    "#error",   "shared data", "shared memory",
    "local memory",  "size of an array", "negative", "zero"};

/// The definition with other default blocks, for a source that names the block's macros and does
/// not compile with the usual one. `log` may have the number that it wants.
std::vector<Draft> with_other_blocks(const Definition& definition, const std::string& log) {
  const std::array<bool, 3> is_open = open_axes(definition).is_open;
  const std::array<bool, 3>& named = definition.mentions.block;
  std::vector<Block> blocks{Block(64),  Block(32), Block(128), Block(1024),
                            Block(512), Block(16), Block(1)};
  if (named[1] || named[2])
    blocks = {Block(8, 8, 1), Block(32, 8, 1), Block(32, 32, 1), Block(32, 1, 1),
              Block(4, 4, 4), Block(4, 4, 1),  Block(1, 1, 1)};
  // Compilers show the comparison that failed, with the names or with their values.
  Block wanted = blocks.front();
  for (std::size_t axis = 0, at = 0; axis < 3 && (at = log.find(" == ", at)) != std::string::npos;
       ++axis) {
    if (const long size = std::strtol(&log[at += 4], nullptr, 10); size > 0) wanted[axis] = size;
  }
  blocks.insert(blocks.begin(), {wanted, Block(wanted.x, wanted.x, 1)});
  std::vector<Draft> drafts;
  for (const Block& block : blocks) {
    Draft draft = definition;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (named[axis] && is_open[axis])
        draft.options.defaults[std::string(block_names[axis])] = block[axis];
    }
    const auto is_same = [&](const Draft& other) {
      return other.options.defaults == draft.options.defaults;
    };
    if (!is_same(definition) && std::ranges::none_of(drafts, is_same))
      drafts.push_back(std::move(draft));
  }
  return drafts;
}

/// A bit for each named size that every launch learns from an argument.
std::uint32_t sizes_told(const Definition& definition, const Signature& signature) {
  std::uint32_t told = 0;
  for (const SizeSource& source : size_sources(definition, signature)) told |= 1U << source.size;
  return told;
}

}  // namespace

void Program::build_first() {
  const auto build_with_other_block = [&](const std::string& log) {
    for (Draft& draft : with_other_blocks(*definition_, log)) {
      const DefinitionPtr usual = definition_;
      try {
        auto changed = std::make_shared<Definition>(*define(std::move(draft)));
        changed->as_listed = usual->as_listed;
        changed->own_values = usual->own_values;
        definition_ = std::move(changed);
        first_ = &build(first_macros(definition_, limits_));
        return true;
      } catch (const Error&) {
        definition_ = usual;
      }
    }
    return false;
  };
  try {
    first_ = &build(first_macros(definition_, limits_));
  } catch (const CompileError& error) {
    const bool may_be_block = std::ranges::any_of(words_of_misfits, [&](std::string_view word) {
      return error.log().find(word) != std::string::npos;
    });
    if (!may_be_block || !build_with_other_block(error.log())) throw;
  }
  if (!definition_->rules.where.empty()) told_sizes_ = sizes_told(*definition_, signature());
}

Program::Options& Program::options_for(std::uint32_t dimensions, bool is_explicit) {
  is_explicit = is_explicit && signature().block != BlockNeeds();
  std::unique_ptr<Options>& options = options_.at(dimensions - 1 + (is_explicit ? 3 : 0));
  if (options) return *options;
  std::optional<Signature> silent;
  if (is_explicit) silent.emplace(signature()).block = {};
  Space space(definition_, dimensions, limits_, silent ? *silent : signature(), first_->resources);
  space.follow_parameters([&](const Values& config) -> std::optional<Signature> {
    Shape shape;
    lay_out(*definition_, config, {}, limits_, shape);
    const Values macros = tuned_macros(*definition_, config, shape);
    const std::string entry = entry_with(*definition_, macros);
    for (Signature& other :
         resolver_.signatures(*definition_, macros, *first_->obtained.target, purpose_)) {
      if (other.is_analysed && (other.name == entry || names_kernel(entry, "", other.name)))
        return std::move(other);
    }
    return std::nullopt;
  });
  std::deque<Option> defaults{{space.defaults(1).front()}};
  options = std::make_unique<Options>(Options{std::move(space), std::move(defaults)});
  return *options;
}

std::optional<Misfit> Program::admit(Option& option, const Problem& problem, const Shape* fixed,
                                     Pick& pick) {
  pick.config = &option.config;
  if (auto misfit = lay_out(*definition_, option.config, problem, limits_, pick.shape, fixed))
    return misfit;
  if (problem.range) {
    const auto misfit = check_unknown_sizes(*definition_, option.config, problem, pick.shape,
                                            told_sizes_, !pick.tuned, fixed != nullptr);
    if (misfit) return misfit;
  }
  const bool grid_is_macro = contains(definition_->mentions.grid, true);
  const auto known = std::ranges::find_if(option.builds, [&](const auto& built) {
    return built.first.block == pick.shape.block &&
           (!grid_is_macro || built.first.grid == pick.shape.grid);
  });
  pick.build = known != option.builds.end()
                   ? known->second
                   : &build(tuned_macros(*definition_, option.config, pick.shape));
  if (known == option.builds.end()) option.builds.emplace_back(pick.shape, pick.build);
  const Signature& own = pick.build->kernel->signature;
  if (pick.for_any_range && contains(OpenNeeds(own, pick.shape.open).is_single, true))
    pick.for_any_range = false;
  for (std::size_t axis = 0; axis < 3; ++axis)
    pick.must_divide[axis] =
        own.unguarded[axis] && problem.range && axis < problem.range->dimensions;
  return check_fit(pick.shape, own, pick.build->resources, limits_);
}

std::optional<Misfit> Program::admit_default(Options& options, Option& option,
                                             const Problem& problem, const Shape* fixed,
                                             Pick& pick) {
  const std::optional<Misfit> misfit = admit(option, problem, fixed, pick);
  if (!misfit ||
      (misfit->kind != Misfit::Kind::unguarded && misfit->kind != Misfit::Kind::several_blocks))
    return misfit;
  const Signature& own = pick.build->kernel->signature;
  std::uint64_t most_threads = limits_.max_threads;
  for (const std::int64_t most :
       {pick.build->resources.max_threads, std::int64_t{own.max_threads}}) {
    if (most > 0) most_threads = std::min<std::uint64_t>(most_threads, most);
  }
  const std::optional<Block> block =
      fitted_block(pick.shape, own, definition_->rules, {*definition_, option.config, problem},
                   limits_, most_threads, pick.shape.block.total());
  if (!block) return misfit;
  const auto [fitted, is_new] =
      options.fitted.try_emplace({&option, {block->x, block->y, block->z}});
  if (is_new) {
    fitted->second.config = option.config;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if ((*block)[axis] != pick.shape.block[axis])
        fitted->second.config[std::string(block_names[axis])] = (*block)[axis];
    }
  }
  Pick other;
  if (admit(fitted->second, problem, fixed, other)) return misfit;
  pick = other;
  return std::nullopt;
}

Pick Program::pick_default(const Problem& problem, const Shape* fixed) {
  return pick_default(options_for(dimensions_of(*definition_, problem), fixed != nullptr), problem,
                      fixed);
}

Pick Program::pick_default(Options& options, const Problem& problem, const Shape* fixed) {
  Pick preferred{.for_any_range = ignores_size_};
  const std::optional<Misfit> misfit =
      admit_default(options, options.defaults.front(), problem, fixed, preferred);
  if (!misfit) return preferred;
  if (misfit->kind == Misfit::Kind::doubt) {
    throw InputError(fmt::format("{} cannot be launched by range: {}", definition_->label(),
                                 misfit->explain(preferred.shape)));
  }
  if (!std::exchange(options.has_all_defaults, true)) {
    const std::vector<Values> all = options.space.defaults(most_defaults);
    for (std::size_t i = 1; i < all.size(); ++i) options.defaults.push_back({all[i]});
  }
  const std::size_t enough = builds_.size() + most_default_builds;
  // More blocks would write more results than the caller has made room for.
  const bool keeps_grid = misfit->kind == Misfit::Kind::unguarded &&
                          preferred.shape.open.is_open[misfit->axis] &&
                          !signature().names_block[misfit->axis] && signature().writes_per_block;
  for (std::size_t i = 1; i < options.defaults.size() && builds_.size() < enough; ++i) {
    Pick other;
    if (!admit_default(options, options.defaults[i], problem, fixed, other) &&
        (!keeps_grid || other.shape.grid.total() <= preferred.shape.grid.total()))
      return other;
  }
  throw InputError(fmt::format(
      "{} cannot be launched{}{}: {}", definition_->label(),
      problem.range ? " at size " + to_string(problem.to_size(definition_->rules)) : "",
      fixed != nullptr || preferred.config->empty() ? "" : " with " + to_string(*preferred.config),
      misfit->explain(preferred.shape)));
}

}  // namespace ktune::detail
