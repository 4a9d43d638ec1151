#include "tuner/defaults/config_fitter.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "core/work/source/language.hpp"
#include "core/work/space/modes.hpp"
#include "tuner/job/size_sources.hpp"

namespace ktune::detail {
namespace {

bool only_counts_blocks_by_size(const Definition& definition) {
  const Rules& rules = definition.rules;
  const auto needs_size = [&](const Expression& expression) {
    return std::ranges::any_of(expression.names(), [&](const std::string& name) {
      return contains(rules.sizes, name) || contains(range_names, name) ||
             contains(grid_names, name);
    });
  };
  for (const auto* expressions : {&rules.where, &rules.per_thread, &rules.block}) {
    if (std::ranges::any_of(*expressions, needs_size)) return false;
  }
  return rules.grid.empty() && !(rules.shared && needs_size(*rules.shared)) &&
         !definition.options.exact && !contains(definition.mentions.grid, true) &&
         !is_plain(definition.language);
}

/// A bit for each named size that every launch learns from an argument.
std::uint32_t sizes_told(const Definition& definition, const Signature& signature) {
  std::uint32_t told = 0;
  for (const SizeSource& source : size_sources(definition, signature)) told |= 1U << source.size;
  return told;
}

}  // namespace

ConfigFitter::ConfigFitter(KernelBuilds& builds, ResidenceCounter count_resident)
    : builds_(builds),
      definition_(*builds.definition()),
      count_resident_(std::move(count_resident)),
      ignores_size_(only_counts_blocks_by_size(definition_)),
      told_sizes_(definition_.rules.where.empty() ? 0
                                                  : sizes_told(definition_, builds.signature())) {}

std::optional<Misfit> ConfigFitter::fit(BuiltConfig& built, const Problem& problem,
                                        const Shape* fixed, ChosenConfig& chosen) const {
  chosen.config = &built.config;
  if (auto misfit =
          lay_out(definition_, built.config, problem, builds_.limits(), chosen.shape, fixed))
    return misfit;
  if (problem.range) {
    const auto misfit = check_unknown_sizes(definition_, built.config, problem, chosen.shape,
                                            told_sizes_, !chosen.tuned, fixed != nullptr);
    if (misfit) return misfit;
  }
  const bool grid_is_macro = contains(definition_.mentions.grid, true);
  const auto known = std::ranges::find_if(built.builds, [&](const auto& each) {
    return each.first.block == chosen.shape.block &&
           (!grid_is_macro || each.first.grid == chosen.shape.grid);
  });
  chosen.build = known != built.builds.end()
                     ? known->second
                     : &builds_.build(tuned_macros(definition_, built.config, chosen.shape));
  if (known == built.builds.end()) built.builds.emplace_back(chosen.shape, chosen.build);
  const Signature& own = chosen.build->kernel->signature;
  if (chosen.for_any_range && contains(OpenNeeds(own, chosen.shape.open).is_single, true))
    chosen.for_any_range = false;
  for (std::size_t axis = 0; axis < 3; ++axis)
    chosen.must_divide[axis] =
        own.unguarded[axis] && problem.range && axis < problem.range->dimensions;
  if (auto misfit = check_fit(chosen.shape, own, chosen.build->resources, builds_.limits()))
    return misfit;
  return fit_modes(problem, chosen);
}

std::optional<Misfit> ConfigFitter::fit_modes(const Problem& problem, ChosenConfig& chosen) const {
  const Build& build = *chosen.build;
  const Limits* device = builds_.destination().device ? &builds_.limits() : nullptr;
  if (auto misfit = settle_modes(definition_, *chosen.config, problem, build.kernel->signature,
                                 device, chosen.shape))
    return misfit;
  if (chosen.shape.modes.has_cluster() || chosen.shape.modes.cooperative)
    chosen.for_any_range = false;
  if (!problem.range || !needs_residence(chosen.shape)) return std::nullopt;
  if (build.module != nullptr) return build.module->fit(build.function, chosen.shape);
  const std::optional<std::uint64_t> resident =
      count_resident_ ? count_resident_(build, chosen.shape) : std::nullopt;
  return resident ? fit_to_device(*resident, chosen.shape) : std::nullopt;
}

}  // namespace ktune::detail
