#include "tuner/defaults/default_configs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/archive.hpp"
#include "base/text.hpp"
#include "base/values.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_defaults = 20000;
/// How many binaries one launch may get in search of a default that fits.
constexpr std::size_t most_default_builds = 16;

constexpr std::size_t most_substitutes = 4096;

}  // namespace

const WrongConfig* objection_to(std::span<const WrongConfig> wrong, const Values& config,
                                const Shape* fixed) {
  bool has_own_block = false;
  for (std::size_t axis = 0; fixed != nullptr && axis < 3; ++axis) {
    const auto listed = config.find(block_names[axis]);
    has_own_block =
        has_own_block || (listed != config.end() && listed->second != Value(fixed->block[axis]));
  }
  const auto found = std::ranges::find_if(wrong, [&](const WrongConfig& each) {
    return has_all_of(config, each.config) &&
           (!has_own_block || !each.config.contains(block_names[0]));
  });
  return found == wrong.end() ? nullptr : &*found;
}

void refuse_wrong(const Definition& definition, const Values& config, const WrongConfig& finding) {
  throw InputError(fmt::format(
      "{} is not launched: tuning found that {} gives wrong results (at {}), and nothing that is "
      "right can take its place in this launch. Correct the kernel or what it is checked against, "
      "and tune it again",
      definition.label(), config.empty() ? "it" : to_string(config), to_string(finding.at)));
}

bool covers_alike(const Rules& rules, const Values& a, const Values& b) {
  return std::ranges::all_of(
      std::array{&rules.per_thread, &rules.grid, &rules.block}, [&](const auto* formulas) {
        return std::ranges::all_of(*formulas, [&](const Expression& formula) {
          return std::ranges::all_of(formula.names(), [&](const std::string& name) {
            return contains(block_names, name) || !a.contains(name) || a.at(name) == b.at(name);
          });
        });
      });
}

DefaultConfigs::OfSpace& DefaultConfigs::of_space(std::uint32_t dimensions, bool is_explicit,
                                                  const Values& pins) {
  const Signature& signature = builds_.signature();
  is_explicit = is_explicit && signature.block != BlockNeeds();
  std::unique_ptr<OfSpace>& known = pins.empty()
                                        ? spaces_.at(dimensions - 1 + (is_explicit ? 3 : 0))
                                        : pinned_[encode(dimensions, is_explicit, pins)];
  if (known) return *known;
  DefinitionPtr definition = builds_.definition();
  if (!pins.empty()) {
    const auto pinned = std::make_shared<Definition>(*definition);
    for (const auto& [name, value] : pins) pinned->options.defaults[name] = value;
    definition = pinned;
  }
  std::optional<Signature> with_any_block;
  if (is_explicit) with_any_block.emplace(signature).block = {};
  Space space(definition, dimensions, builds_.limits(),
              with_any_block ? *with_any_block : signature, builds_.first().resources);
  space.follow_parameters([&](const Values& config) { return builds_.signature_with(config); });
  std::deque<BuiltConfig> defaults{{space.defaults(1).front()}};
  known = std::make_unique<OfSpace>(
      OfSpace{.space = std::move(space), .defaults = std::move(defaults), .pins = pins});
  return *known;
}

std::optional<Misfit> DefaultConfigs::fit(OfSpace& configs, BuiltConfig& built,
                                          const Problem& problem, const Shape* fixed,
                                          ChosenConfig& chosen) {
  const std::optional<Misfit> misfit = fitter_.fit(built, problem, fixed, chosen);
  if (!misfit ||
      (misfit->kind != Misfit::Kind::unguarded && misfit->kind != Misfit::Kind::several_blocks))
    return misfit;
  const Signature& own = chosen.build->kernel->signature;
  std::uint64_t most_threads = builds_.limits().max_threads;
  for (const std::int64_t most :
       {chosen.build->resources.max_threads, std::int64_t{own.max_threads}}) {
    if (most > 0) most_threads = std::min<std::uint64_t>(most_threads, most);
  }
  const std::optional<Block> block =
      fitted_block(chosen.shape, own, definition_.rules, {definition_, built.config, problem},
                   builds_.limits(), most_threads, chosen.shape.block.total());
  if (!block) return misfit;
  const auto [fitted, is_new] =
      configs.fitted.try_emplace({&built, {block->x, block->y, block->z}});
  if (is_new) {
    fitted->second.config = built.config;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if ((*block)[axis] != chosen.shape.block[axis])
        fitted->second.config[std::string(block_names[axis])] = (*block)[axis];
    }
  }
  ChosenConfig other;
  if (fitter_.fit(fitted->second, problem, fixed, other)) return misfit;
  chosen = other;
  return std::nullopt;
}

ChosenConfig DefaultConfigs::choose(const Problem& problem, const Shape* fixed,
                                    const Values& pins) {
  return choose(of_space(dimensions_of(definition_, problem), fixed != nullptr, pins), problem,
                fixed);
}

ChosenConfig DefaultConfigs::choose(OfSpace& configs, const Problem& problem, const Shape* fixed) {
  ChosenConfig preferred{.for_any_range = fitter_.ignores_size()};
  const std::optional<Misfit> misfit =
      fit(configs, configs.defaults.front(), problem, fixed, preferred);
  if (!misfit) return preferred;
  if (misfit->kind == Misfit::Kind::doubt) {
    throw InputError(fmt::format("{} cannot be launched by range: {}", definition_.label(),
                                 misfit->explain(preferred.shape)));
  }
  if (!std::exchange(configs.has_all_defaults, true)) {
    const std::vector<Values> all = configs.space.defaults(most_defaults);
    for (std::size_t i = 1; i < all.size(); ++i) {
      if (has_all_of(all[i], configs.pins)) configs.defaults.push_back({all[i]});
    }
  }
  const std::size_t enough = builds_.count() + most_default_builds;
  // More blocks would write more results than the caller has made room for.
  const bool keeps_grid =
      (misfit->kind == Misfit::Kind::unguarded || misfit->kind == Misfit::Kind::padded) &&
      preferred.shape.open.is_open[misfit->axis] &&
      !builds_.signature().names_block[misfit->axis] && builds_.signature().writes_per_block;
  for (std::size_t i = 1; i < configs.defaults.size() && builds_.count() < enough; ++i) {
    ChosenConfig other;
    if (!fit(configs, configs.defaults[i], problem, fixed, other) &&
        (!keeps_grid || other.shape.grid.total() <= preferred.shape.grid.total()))
      return other;
  }
  throw InputError(fmt::format(
      "{} cannot be launched{}{}: {}", definition_.label(),
      problem.range ? " at size " + to_string(problem.to_size(definition_.rules)) : "",
      fixed != nullptr || preferred.config->empty() ? "" : " with " + to_string(*preferred.config),
      misfit->explain(preferred.shape)));
}

ChosenConfig DefaultConfigs::choose_for_any_size(std::uint32_t dimensions) {
  return choose(of_space(dimensions), {}, nullptr);
}

std::optional<ChosenConfig> DefaultConfigs::substitute_for(const Values& config,
                                                           std::span<const WrongConfig> wrong,
                                                           const Problem& problem,
                                                           const Shape* fixed) {
  OfSpace& configs = of_space(dimensions_of(definition_, problem), fixed != nullptr);
  if (configs.substitutes.empty()) {
    for (Values& each : configs.space.defaults(most_substitutes))
      configs.substitutes.push_back({std::move(each)});
  }
  for (BuiltConfig& built : configs.substitutes) {
    // With the caller's own block, only other code can give other results.
    if (fixed != nullptr && (own_parameters(built.config) == own_parameters(config) ||
                             !covers_alike(definition_.rules, config, built.config)))
      continue;
    if (objection_to(wrong, built.config, nullptr) != nullptr) continue;
    try {
      if (ChosenConfig chosen; !fitter_.fit(built, problem, fixed, chosen)) return chosen;
    } catch (const CompileError&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace ktune::detail
