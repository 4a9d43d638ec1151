#include "project/manifest_tuning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/process.hpp"
#include "base/text.hpp"
#include "compile/catalog.hpp"
#include "core/work/source/language.hpp"
#include "jit/session_state.hpp"
#include "project/destinations.hpp"
#include "project/kernels.hpp"
#include "project/precisions.hpp"
#include "project/program/advice.hpp"
#include "project/size_tuning.hpp"
#include "tuner/search/search.hpp"
#include "tuner/vary.hpp"

namespace ktune {
namespace detail {

namespace {

void tune_step(Services& services, TuningDevice& tuning_device, const Assignment& assignment,
               const TuneOptions& options, bool only_missing, TuneReport& report) {
  const DeviceInfo& device = tuning_device.info();
  for (const DefinitionPtr& step : all_step_variants(assignment.table)) {
    std::string reason;
    for (const DefinitionPtr& kernel : step->kernels) {
      if (reason.empty())
        reason = reason_to_skip(*kernel, backend_named(device.backend), *assignment.destination);
    }
    if (reason.empty()) {
      tune_sizes(services, tuning_device, step, options, only_missing, report);
    } else {
      report.skipped.push_back(fmt::format("{} on {}: {}", step->label(), device.id, reason));
    }
  }
}

void tune_table(Services& services, TuningDevice& tuning_device, const Assignment& assignment,
                const TuneOptions& options, bool only_missing, TuneReport& report) {
  const auto& [table, destination] = assignment;
  if (table->step)
    return tune_step(services, tuning_device, assignment, options, only_missing, report);
  if (const std::string reason = reason_it_cannot_run(*table); !reason.empty())
    return report.skipped.push_back(fmt::format("{}: {}", table->label(), reason));
  const DeviceInfo& device = tuning_device.info();
  const Backend& backend = backend_named(device.backend);
  const std::vector<DefinitionPtr> variants = all_variants(table);
  const auto is_taken = [&](const DefinitionPtr& variant) {
    return reason_to_skip(*variant, backend).empty();
  };
  if (std::ranges::none_of(variants, is_taken)) {
    return report.skipped.push_back(
        fmt::format("{} on {}: {}", table->label(), device.id, reason_to_skip(*table, backend)));
  }
  for (const DefinitionPtr& variant : variants) {
    if (is_for_others(*variant, *destination)) continue;
    if (const std::string reason = reason_to_skip(*variant, backend, *destination); !reason.empty())
      report.skipped.push_back(fmt::format("{} on {}: {}", variant->label(), device.id, reason));
    else
      tune_sizes(services, tuning_device, variant, options, only_missing, report);
  }
}

/// To tune one variant must not make the name stand for that one.
bool picks_variant(const DefinitionPtr& table) {
  return table->provenance.precision ||
         std::ranges::any_of(table->provenance.macros, [&](const auto& macro) {
           return table->variant.contains(macro.first);
         });
}

std::vector<DefinitionPtr> searched_tables(const std::vector<ProjectSource>& sources,
                                           const TuneReport& report) {
  std::set<std::pair<std::string_view, std::string_view>> searched;
  for (const TuneResult& result : report.results) {
    if (!result.trials.empty()) searched.emplace(result.source, result.kernel);
  }
  std::vector<DefinitionPtr> tables;
  for (const ProjectSource& source : sources) {
    for (const auto* listed : {&source.tables, &source.steps}) {
      for (const DefinitionPtr& table : *listed) {
        if (searched.contains({table->file, table->name}) && !picks_variant(table))
          tables.push_back(table);
      }
    }
  }
  return tables;
}

}  // namespace

std::vector<DefinitionPtr> tables_to_tune(const ProjectSource& source,
                                          const std::vector<ProjectSource>& all,
                                          bool leaves_to_steps, std::vector<std::string>& skipped) {
  std::vector<DefinitionPtr> tables = source.tables;
  for (const ProjectSource& other :
       leaves_to_steps ? std::span(all) : std::span<const ProjectSource>()) {
    for (const DefinitionPtr& step : other.steps) {
      std::erase_if(tables, [&](const DefinitionPtr& table) {
        if (!has_kernel(*step, *table)) return false;
        skipped.push_back(
            fmt::format("{}: it is tuned as part of the step {}; -k {} tunes it on its own",
                        table->label(), step->name, table->name));
        return true;
      });
    }
  }
  tables.insert(tables.end(), source.steps.begin(), source.steps.end());
  return tables;
}

void tune_tables(Services& services, const std::vector<Assignment>& assignments,
                 const TuneOptions& options, bool only_missing, TuneReport& report) {
  if (options.mode != TuneOptions::Mode::worker)
    throw InputError("only Function::tune can tune in the caller's process");
  if (!options.expect.empty())
    throw InputError("only a function's tune() takes `expect`. A manifest has it in `args`");
  std::mutex reporting;
  TuneOptions shared = options;
  if (options.progress) {
    shared.progress = [&](const Progress& progress) {
      const std::scoped_lock lock(reporting);
      options.progress(progress);
    };
  }
  std::map<std::string, std::vector<const Destination*>> by_hardware;
  for (const Assignment& assignment : assignments) {
    if (const auto& device = assignment.destination->device)
      add_once(by_hardware[device->identity], assignment.destination);
  }

  std::vector<TuneReport> parts(assignments.size());
  parallel_for(by_hardware.size(), by_hardware.size(), [&](std::size_t hardware) {
    for (const Destination* destination :
         std::next(by_hardware.begin(), static_cast<std::ptrdiff_t>(hardware))->second) {
      TuningDevice tuning_device =
          destination->rank_devices.empty()
              ? TuningDevice(services.settings, services.ranks.own(), destination->device.value())
              : TuningDevice(services.settings, services.toolchain.processors(),
                             destination->rank_devices);
      for (std::size_t i = 0; i < assignments.size(); ++i) {
        if (assignments[i].destination == destination)
          tune_table(services, tuning_device, assignments[i], shared, only_missing, parts[i]);
      }
    }
  });
  for (TuneReport& part : parts) {
    std::ranges::move(part.results, std::back_inserter(report.results));
    for (const std::string& reason : part.skipped) add_once(report.skipped, reason);
    report.bad_input = report.bad_input || part.bad_input;
  }
}

}  // namespace detail

TuneReport tune(const Session& session, const Project& project, const Destinations& destinations,
                const TuneOptions& options) {
  using namespace detail;
  check_options(options);
  if (!destinations.targets.empty()) throw InputError("tuning needs a device, not only a target");
  Services& services = services_of(session);
  const std::size_t failures = services.store.failures().first;
  const std::vector<ProjectSource> sources = select_sources(services, project);
  const std::vector<Destination> resolved =
      resolve_for(services.ranks, sources, destinations, project.precision);
  check_varied(sources, project.vary);
  TuneReport report;
  std::vector<Assignment> assignments;
  for (const ProjectSource& source : sources) {
    if (!source.error.empty()) {
      TuneResult& result = report.results.emplace_back();
      result.source = source.file;
      result.error = source.error;
      report.bad_input = true;
    } else if (source.tables.empty() && source.whole && may_have_kernels(*source.whole)) {
      report.skipped.push_back(source.file +
                               ": it has no table in ktune.toml; `ktune init --print` drafts one");
    }
    for (const DefinitionPtr& table :
         tables_to_tune(source, sources, project.kernels.empty(), report.skipped)) {
      for (const DefinitionPtr& held :
           table->step ? std::vector{table} : hold_each_value(table, project.vary)) {
        for (const Destination& destination : resolved) assignments.push_back({held, &destination});
      }
    }
  }
  tune_tables(services, assignments, options, false, report);
  add_advice(services, assignments, options, report);
  // As after a build, a kernel's name now stands for what its manifest says today.
  catalog(services.store, searched_tables(sources, report));
  report.error = finish_storing(services, failures);
  if (report.results.empty()) {
    throw InputError(join(report.skipped, "\n")
                         .insert(0, report.skipped.empty()
                                        ? "there is no kernel to tune; captures and T1 files must "
                                          "be named, not their folder"
                                        : "nothing can be tuned:\n"));
  }
  return report;
}

}  // namespace ktune
