#include "tuner/step/step_builds.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/fields.hpp"
#include "base/text.hpp"
#include "compile/inputs.hpp"
#include "core/work/space/space.hpp"

namespace ktune::detail {

DefinitionPtr with_source_defaults(const DefinitionPtr& step, StepBuilds builds) {
  KernelSpec spec = *step;
  for (const KernelBuilds* kernel : builds)
    spec.options.defaults.merge(shared_part(*step, kernel->definition()->own_values));
  if (spec.options.defaults == step->options.defaults) return step;
  // The kernels stay as they were built.
  auto changed = std::make_shared<Definition>(*step);
  changed->options.defaults = std::move(spec.options.defaults);
  changed->as_listed = step;
  return changed;
}

std::string step_job(const Definition& step, StepBuilds builds) {
  std::vector<std::string> jobs;
  jobs.reserve(builds.size());
  for (const KernelBuilds* kernel : builds) jobs.push_back(kernel->job());
  return job_of_step(step, jobs);
}

Problem step_problem(const Definition& step, const Size& size) {
  Problem problem(step.rules, size.range);
  Values named = size.named;
  std::erase_if(named, [&](const auto& each) { return !contains(step.rules.sizes, each.first); });
  problem.name(step, named);
  return problem;
}

Space shared_space(const DefinitionPtr& step) {
  const bool lists_cache_config =
      std::ranges::count(step->options.tune, cache_config_name, &Choice::name) != 0;
  return {step, 1, {.has_cache_config = lists_cache_config, .has_carveout = true}};
}

std::vector<Values> shared_configs(const DefinitionPtr& step, const Problem& problem,
                                   std::size_t most) {
  constexpr std::size_t most_listed = 20000;
  const Space space = shared_space(step);
  std::optional<Misfit> first_misfit;
  std::vector<Values> found;
  // The first nearly always does for a launch, which should not pay for more.
  for (const std::size_t count : {most, most_listed}) {
    found = space.defaults(count);
    std::erase_if(found, [&](const Values& config) {
      const std::optional<Misfit> misfit = check_constraints(step->rules, {*step, config, problem});
      if (!first_misfit) first_misfit = misfit;
      return misfit.has_value();
    });
    if (!first_misfit || found.size() >= most) break;
  }
  if (found.empty() && first_misfit) {
    throw InputError(fmt::format("{} cannot be launched at {}: {}", step->label(),
                                 to_string(problem.to_size(step->rules).named),
                                 first_misfit->explain({})));
  }
  found.resize(std::min(found.size(), most));
  return found;
}

Values preferred_config(const DefinitionPtr& step, StepBuilds builds) {
  Values config = shared_configs(step, {}, 1).front();
  for (const KernelBuilds* kernel : builds) {
    const Definition& own = *kernel->definition();
    const Space space(kernel->definition(), dimensions_of(own, {}), kernel->limits(),
                      kernel->signature(), kernel->first().resources);
    config.merge(own_part(*step, own, space.defaults(1).front()));
  }
  return config;
}

std::vector<Record> stored_step_records(Store& store, const Definition& step, StepBuilds builds) {
  return stored_records(store, step_job(step, builds), *builds.front());
}

ValidRecords valid_step_records(Store& store, const DefinitionPtr& step, StepBuilds builds) {
  std::vector<Record> stored = stored_step_records(store, *step, builds);
  return stored.empty() ? ValidRecords()
                        : valid_records(std::move(stored), *step, preferred_config(step, builds));
}

}  // namespace ktune::detail
