#include <ktune/project.hpp>

#include "core/work/manifest/manifest.hpp"
#include "jit/session_state.hpp"
#include "project/destinations.hpp"
#include "project/kernels.hpp"
#include "project/precisions.hpp"
#include "tuner/defaults/default_configs.hpp"
#include "tuner/job/job.hpp"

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
    for (const DefinitionPtr& table : source.tables) {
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
