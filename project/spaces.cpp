#include <ktune/project.hpp>

#include "core/work/kernel/step.hpp"
#include "core/work/manifest/manifest.hpp"
#include "jit/session_state.hpp"
#include "project/destinations.hpp"
#include "project/kernels.hpp"
#include "project/manifest_tuning.hpp"
#include "project/precisions.hpp"
#include "tuner/defaults/default_configs.hpp"
#include "tuner/job/job.hpp"
#include "tuner/step/from_manifest.hpp"
#include "tuner/step/step_builds.hpp"

namespace ktune {

using namespace detail;

namespace {

SpaceInfo measure_space(const Definition& definition, const std::string& source, const Space& space,
                        const Problem& problem, const ListingOptions& options) {
  Listing listing = space.list(problem, options);
  return {source,
          definition.name,
          definition.variant,
          problem.to_size(definition.rules),
          std::move(listing.parameters),
          space.combinations(),
          listing.valid,
          listing.sampled(),
          listing.accuracy,
          listing.note};
}

SpaceInfo measure_t1_space(const fs::path& file, const Project& project, const Limits& limits,
                           const ListingOptions& options) {
  const KernelTable table = read_t1_file(file);
  KernelSpec spec = *define_without_source(table.name, table.options);
  spec.define(project.defines);
  const DefinitionPtr definition = define(std::move(spec));
  const Problem problem = problem_for(*definition, {});
  return measure_space(*definition, file, {definition, dimensions_of(*definition, problem), limits},
                       problem, options);
}

/// That of the parameters that its kernels share, and then each kernel's with those of them that it
/// has.
void measure_step_spaces(Services& services, const DefinitionPtr& step, const Destination& place,
                         const ListingOptions& options, std::vector<SpaceInfo>& found) {
  const Backend& backend = *services.toolchain.target(place.targets.front()).backend;
  for (const DefinitionPtr& kernel : step->kernels) {
    if (!reason_to_skip(*kernel, backend, place).empty()) return;
  }
  for (const Values& size : sizes_of(*step)) {
    const Size own{Range(), size};
    const Problem whole = step_problem(*step, own);
    const std::vector<Values> shared = shared_configs(step, whole, most_shared_configs);
    found.push_back({step->file, step->name, step->variant, own, step->options.tune,
                     shared_space(step).combinations(), shared.size()});
    for (const DefinitionPtr& kernel :
         step->capture ? std::vector<DefinitionPtr>() : step->kernels) {
      KernelBuilds builds(services.resolver, services.toolchain, kernel, place, Purpose::build);
      DefaultConfigs defaults(builds);
      const Problem problem = problem_in_step(*kernel, size, shared.front());
      found.push_back(measure_space(*kernel, kernel->file,
                                    defaults.space(dimensions_of(*kernel, problem)), problem,
                                    options));
    }
  }
}

}  // namespace

std::vector<SpaceInfo> spaces(const Session& session, const Project& project,
                              const Destinations& destinations, const SpaceOptions& options) {
  ListingOptions listing{.progress = options.progress};
  if (options.time > Seconds(0)) listing.time = options.time;
  Services& services = services_of(session);
  const auto t1_limits = [&] {
    if (names_nothing(destinations)) return Limits();
    return resolve(services.ranks, destinations, project.precision).front().limits();
  };
  std::vector<SpaceInfo> found;
  Project rest = project;
  std::erase_if(rest.paths, is_t1_file);
  for (const fs::path& path : project.paths) {
    if (is_t1_file(path)) found.push_back(measure_t1_space(path, project, t1_limits(), listing));
  }
  if (!found.empty() && rest.paths.empty()) return found;

  const std::vector<ProjectSource> sources = select_sources(services, rest);
  const Destination place =
      resolve_for(services.ranks, sources, destinations, project.precision).front();
  const Backend& backend = *services.toolchain.target(place.targets.front()).backend;
  for (const ProjectSource& source : sources) {
    if (!source.error.empty()) throw InputError(source.error);
    std::vector<std::string> left_to_steps;
    for (const DefinitionPtr& table :
         tables_to_tune(source, sources, project.kernels.empty(), left_to_steps)) {
      if (table->step) {
        for (const DefinitionPtr& variant : all_step_variants(table))
          measure_step_spaces(services, variant, place, listing, found);
        continue;
      }
      if (!reason_it_cannot_run(*table).empty()) continue;
      for (const DefinitionPtr& variant : all_variants(table)) {
        if (!reason_to_skip(*variant, backend, place).empty()) continue;
        KernelBuilds builds(services.resolver, services.toolchain, variant, place, Purpose::build);
        DefaultConfigs defaults(builds);
        for (const Values& size : sizes_of(*variant)) {
          const Problem problem = problem_for(*variant, size);
          found.push_back(measure_space(*variant, variant->file,
                                        defaults.space(dimensions_of(*variant, problem)), problem,
                                        listing));
        }
      }
    }
  }
  if (found.empty()) throw InputError("no kernel there can be tuned on " + place.targets.front());
  return found;
}

}  // namespace ktune
