#include "jit/project/manifest_tuning.hpp"

#include <fmt/core.h>

#include "cache/store/catalog.hpp"
#include "core/base/text.hpp"
#include "core/source/language.hpp"
#include "jit/project/destinations.hpp"
#include "jit/project/kernels.hpp"
#include "jit/session_state.hpp"
#include "jit/tuning.hpp"
#include "tuner/search.hpp"

namespace ktune {
namespace detail {

std::string reason_it_cannot_run(const Definition& definition) {
  const Rules& rules = definition.rules;
  const bool has_shape =
      !rules.range.empty() || !rules.grid.empty() || is_plain(definition.language);
  std::vector<std::string> missing;
  if (!has_shape) missing.emplace_back("`range`");
  if (definition.options.sizes.empty() && !rules.sizes.empty()) missing.emplace_back("`sizes`");
  if (!missing.empty() && definition.options.args.empty()) missing.emplace_back("`args`");
  if (missing.empty()) return {};
  return fmt::format(
      "it needs {} in a [kernel.{}] table of ktune.toml; `ktune init` writes a first one",
      join(missing, " and "), definition.name);
}

namespace {

void tune_variant(Resolver& resolver, const DefinitionPtr& definition,
                  const Destination& destination, const DeviceInfo& device,
                  const TuneOptions& options, bool only_missing, TuneReport& report) {
  std::atomic<std::size_t> compiled{0};
  const auto count = [&](const Obtained& obtained) {
    compiled += obtained.layer == nullptr ? 1 : 0;
  };
  const auto attempt = [&](const std::function<bool(TuneResult&)>& step) {
    TuneResult result{definition->file, definition->name, definition->variant, Size(), device.id};
    try {
      if (!step(result)) return;
    } catch (const UnknownTarget&) {
      throw;
    } catch (const Error& error) {
      result.error = error.what();
      report.bad_input = report.bad_input || dynamic_cast<const InputError*>(&error) != nullptr;
    }
    result.compiled = compiled.exchange(0);
    report.results.push_back(std::move(result));
  };

  std::optional<Program> program;
  attempt([&](TuneResult&) {
    try {
      program.emplace(resolver, definition, destination, Purpose::build, Program::Hooks{{}, count});
    } catch (const CompileError& error) {
      if (is_native(*definition, backend_named(device.backend))) throw;
      report.skipped.push_back(
          fmt::format("{} on {}: {}", definition->label(), device.id, error.what()));
    }
    return false;
  });
  if (!program) return;

  const std::vector<Values>& sizes = definition->options.sizes;
  for (const Values& size : sizes.empty() ? std::vector<Values>(1) : sizes) {
    attempt([&, &ready = *program](TuneResult& result) {
      const Problem problem = problem_for(*definition, size);
      result.size = problem.to_size(definition->rules);
      if (only_missing && is_tuned(ready, problem)) return false;
      const auto make_job = [&](std::span<const Candidate> candidates) {
        return job_from_manifest(definition, ready.signature(), problem, candidates, device);
      };
      tune_program(ready, problem, make_job, options, result);
      return true;
    });
  }
}

}  // namespace

void tune_table(Resolver& resolver, const DefinitionPtr& table, const Destination& destination,
                const TuneOptions& options, bool only_missing, TuneReport& report) {
  if (!destination.device) return;
  const DeviceInfo& device = *destination.device;
  if (const std::string reason = reason_it_cannot_run(*table); !reason.empty()) {
    return add_once(report.skipped, fmt::format("{}: {}", table->label(), reason));
  }
  if (const std::string reason = reason_to_skip(*table, backend_named(device.backend));
      !reason.empty()) {
    return report.skipped.push_back(fmt::format("{} on {}: {}", table->label(), device.id, reason));
  }
  for (const DefinitionPtr& variant : all_variants(table)) {
    tune_variant(resolver, variant, destination, device, options, only_missing, report);
  }
}

}  // namespace detail

TuneReport tune(const Session& session, const Project& project, const Destinations& destinations,
                const TuneOptions& options) {
  using namespace detail;
  check_options(options);
  if (!destinations.targets.empty()) throw InputError("tuning needs a device, not only a target");
  Resolver& resolver = resolver_of(session);
  const std::size_t failures = resolver.store().failures().first;
  const std::vector<ProjectSource> sources = select_sources(resolver, project);
  const std::vector<Destination> resolved = resolve(resolver.toolchain(), destinations);
  TuneReport report;
  for (const ProjectSource& source : sources) {
    if (!source.error.empty()) {
      TuneResult& result = report.results.emplace_back();
      result.source = source.file;
      result.error = source.error;
      report.bad_input = true;
    } else if (source.tables.empty() && may_have_kernels(*source.whole)) {
      report.skipped.push_back(source.file +
                               ": it has no table in ktune.toml; `ktune init` writes a first one");
    }
    for (const DefinitionPtr& table : source.tables) {
      for (const Destination& destination : resolved)
        tune_table(resolver, table, destination, options, false, report);
    }
  }
  report.error = finish_storing(resolver, failures);
  if (report.results.empty()) {
    throw InputError(join(report.skipped, "\n")
                         .insert(0, report.skipped.empty() ? "there is no kernel to tune"
                                                           : "nothing can be tuned:\n"));
  }
  return report;
}

}  // namespace ktune
