// The part of Program that finds a configuration where no record serves.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"
#include "jit/program.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_defaults = 20000;
/// How many binaries one launch may get in search of a default that fits.
constexpr std::size_t most_default_builds = 16;

}  // namespace

void Program::build_first() { first_ = &build(first_macros(definition_, limits_)); }

Program::Options& Program::options_for(std::uint32_t dimensions) {
  std::unique_ptr<Options>& options = options_.at(dimensions - 1);
  if (!options) {
    Space space(definition_, dimensions, limits_, signature(), first_->resources);
    std::deque<Option> defaults{{space.defaults(1).front()}};
    options = std::make_unique<Options>(Options{std::move(space), std::move(defaults)});
  }
  return *options;
}

std::optional<Misfit> Program::admit(Option& option, const Problem& problem, const Shape* fixed,
                                     Pick& pick) {
  pick.config = &option.config;
  if (auto misfit = lay_out(*definition_, option.config, problem, limits_, pick.shape, fixed))
    return misfit;
  const bool grid_is_macro = contains(definition_->mentions.grid, true);
  const auto known = std::ranges::find_if(option.builds, [&](const auto& built) {
    return built.first.block == pick.shape.block &&
           (!grid_is_macro || built.first.grid == pick.shape.grid);
  });
  pick.build = known != option.builds.end()
                   ? known->second
                   : &build(tuned_macros(*definition_, option.config, pick.shape));
  if (known == option.builds.end()) option.builds.emplace_back(pick.shape, pick.build);
  return check_fit(pick.shape, pick.build->kernel->signature, pick.build->resources, limits_);
}

Pick Program::pick_default(const Problem& problem, const Shape* fixed) {
  return pick_default(options_for(dimensions_of(*definition_, problem)), problem, fixed);
}

Pick Program::pick_default(Options& options, const Problem& problem, const Shape* fixed) {
  Pick preferred{.for_any_range = ignores_size_};
  const std::optional<Misfit> misfit = admit(options.defaults.front(), problem, fixed, preferred);
  if (!misfit) return preferred;
  if (!std::exchange(options.has_all_defaults, true)) {
    const std::vector<Values> all = options.space.defaults(most_defaults);
    for (std::size_t i = 1; i < all.size(); ++i) options.defaults.push_back({all[i]});
  }
  const std::size_t enough = builds_.size() + most_default_builds;
  for (std::size_t i = 1; i < options.defaults.size() && builds_.size() < enough; ++i) {
    if (Pick other; !admit(options.defaults[i], problem, fixed, other)) return other;
  }
  throw InputError(fmt::format(
      "{} cannot be launched{}{}: {}", definition_->label(),
      problem.range ? " at size " + to_string(problem.to_size(definition_->rules)) : "",
      fixed != nullptr || preferred.config->empty() ? "" : " with " + to_string(*preferred.config),
      misfit->explain(preferred.shape)));
}

}  // namespace ktune::detail
