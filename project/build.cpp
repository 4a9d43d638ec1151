#include <algorithm>
#include <ktune/cache.hpp>
#include <ktune/project.hpp>

#include "base/log.hpp"
#include "compile/catalog.hpp"
#include "jit/session_state.hpp"
#include "project/builder.hpp"
#include "project/destinations.hpp"
#include "project/manifest_tuning.hpp"
#include "project/precisions.hpp"
#include "tuner/search/search.hpp"

namespace ktune {

using namespace detail;

namespace {

void tune_what_was_built(Services& services, const Builder& builder,
                         const std::vector<ProjectSource>& sources,
                         const std::vector<Destination>& destinations, const TuneOptions& options,
                         bool leaves_to_steps, BuildReport& report) {
  TuneReport tuning;
  const auto failures = builder.failures();
  std::vector<Assignment> assignments;
  for (std::size_t source = 0; source < sources.size(); ++source) {
    for (const DefinitionPtr& table :
         tables_to_tune(sources[source], sources, leaves_to_steps, tuning.skipped)) {
      for (std::size_t destination = 0; destination < destinations.size(); ++destination) {
        if (!failures.contains({source, destination}))
          assignments.push_back({table, &destinations[destination]});
      }
    }
  }
  tune_tables(services, assignments, options, true, tuning);
  for (const std::string& reason : tuning.skipped) log(Level::info, "not tuned: " + reason);
  if (std::ranges::all_of(sources, [](const ProjectSource& source) {
        return source.steps.empty() &&
               std::ranges::none_of(source.tables, [](const DefinitionPtr& table) {
                 return reason_it_cannot_run(*table).empty();
               });
      })) {
    log(Level::warning,
        "nothing is tuned, since no kernel has a `range` and `args` in ktune.toml; `ktune init` "
        "writes a first one");
  }
  for (const TuneResult& result : tuning.results) {
    report.compiled += result.compiled;
    if (!result.error.empty()) ++report.failed;
  }
  report.bad_input = report.bad_input || tuning.bad_input;
  report.tuned = std::move(tuning.results);
}

}  // namespace

std::string_view to_string(BuildResult::Status status) {
  constexpr std::string_view names[] = {"skipped", "cached", "compiled", "failed"};
  return names[static_cast<std::size_t>(status)];
}

BuildReport build(const Session& session, const Project& project, const Destinations& destinations,
                  const BuildOptions& options) {
  Services& services = services_of(session);
  const std::size_t failures = services.store.failures().first;
  const std::vector<ProjectSource> sources = select_sources(services, project);
  const std::vector<Destination> resolved =
      resolve_for(services.ranks, sources, destinations, project.precision);
  if (options.tune) {
    check_options(*options.tune);
    if (options.check) throw InputError("a check compiles nothing, so it cannot tune");
    if (std::ranges::none_of(resolved,
                             [](const Destination& each) { return each.device.has_value(); })) {
      throw InputError("tuning needs a device, not only a target");
    }
  }

  Builder builder(services.resolver, services.toolchain, services.store, sources, resolved,
                  options.check ? Purpose::check : Purpose::build);
  builder.run(services.settings.jobs, options.progress);
  BuildReport report = builder.report();
  if (!options.check) catalog(services.store, builder.built());
  if (options.tune)
    tune_what_was_built(services, builder, sources, resolved, *options.tune,
                        project.kernels.empty(), report);
  report.error = finish_storing(services, failures);
  if (report.error.empty() && report.skipped == report.results.size()) {
    report.error =
        sources.empty()
            ? "nothing was built: there is no .cu, .hip or .cl file, and no "
              "ktune.toml names a source. A .cuh or .cpp file is built only if it is named"
            : "nothing was built: every source was skipped";
  }
  return report;
}

std::vector<Explanation> explain(const Session& session, const Project& project,
                                 const Destinations& destinations) {
  Services& services = services_of(session);
  const std::vector<ProjectSource> sources = select_sources(services, project);
  const std::vector<Destination> resolved =
      resolve_for(services.ranks, sources, destinations, project.precision);
  Builder builder(services.resolver, services.toolchain, services.store, sources, resolved,
                  Purpose::check);
  builder.run(services.settings.jobs, {});
  return builder.explanations();
}

}  // namespace ktune
