#include "project/builder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/process.hpp"
#include "base/text.hpp"
#include "compile/diagnosis.hpp"
#include "core/work/kernel/precisions.hpp"
#include "core/work/kernel/step.hpp"
#include "jit/config_chooser.hpp"
#include "jit/step/step_warming.hpp"

namespace ktune::detail {
namespace {

using Status = BuildResult::Status;

/// Whether the kernel's own options say that it is not to be built so.
bool is_left_out(const Definition& definition, const Backend& backend,
                 const Destination& destination) {
  const std::optional<Precision> precision = precision_of(definition);
  return !is_among_backends(definition, backend, destination) ||
         (precision && !contains(definition.options.precisions, *precision));
}

/// Whether the conversion to a precision found the error, which then holds on every back end.
bool is_lost_in_precision(const Definition& definition, const std::string& log) {
  const std::optional<Precision> precision = precision_of(definition);
  return precision &&
         log.find(fmt::format(" {} precision", to_string(*precision))) != std::string::npos;
}

/// Why a source that no requested target takes has failed.
std::string unbuildable(const Definition& definition, const std::string& reason,
                        const std::string& log) {
  if (!log.empty()) return log;
  return fmt::format(
      "it builds for no requested target: {}{}, or give its table in ktune.toml `backends`, so "
      "that others skip it",
      reason, where_else(definition));
}

}  // namespace

Builder::Builder(Resolver& resolver, Toolchain& toolchain, Store& store,
                 const std::vector<ProjectSource>& sources,
                 const std::vector<Destination>& destinations, Purpose purpose)
    : resolver_(resolver),
      toolchain_(toolchain),
      store_(store),
      sources_(sources),
      destinations_(destinations),
      purpose_(purpose) {
  for (std::size_t source = 0; source < sources.size(); ++source) {
    if (!sources[source].error.empty()) continue;
    std::vector<std::pair<DefinitionPtr, DefinitionPtr>> definitions;
    for (const DefinitionPtr& table : sources[source].tables) {
      for (DefinitionPtr& variant : all_variants(table))
        definitions.emplace_back(std::move(variant), table);
    }
    if (definitions.empty() && sources[source].whole) {
      for (DefinitionPtr& variant : all_variants(sources[source].whole))
        definitions.emplace_back(std::move(variant), nullptr);
    }
    for (const DefinitionPtr& step : sources[source].steps) {
      for (DefinitionPtr& variant : all_step_variants(step))
        definitions.emplace_back(std::move(variant), step);
    }
    for (std::size_t destination = 0; destination < destinations.size(); ++destination) {
      for (const auto& [definition, table] : definitions)
        add({source, destination, definition, table});
    }
  }
}

void Builder::add(Task task) {
  if (std::ranges::none_of(kernels_in(task.definition), [&](const DefinitionPtr& kernel) {
        return is_for_others(*kernel, destinations_[task.destination]);
      }))
    tasks_.push_back(std::move(task));
}

void Builder::run(std::size_t jobs, const ProgressCallback& progress) {
  run_from(0, jobs, progress);
  // Only now is it known which files with tables have other kernels too.
  std::set<std::pair<std::size_t, std::size_t>> more;
  for (const Task& task : tasks_) {
    if (task.has_others && sources_[task.source].whole) more.emplace(task.source, task.destination);
  }
  const std::size_t first = tasks_.size();
  for (const auto& [source, destination] : more) {
    for (DefinitionPtr& variant : all_variants(sources_[source].whole))
      add({source, destination, std::move(variant)});
  }
  run_from(first, jobs, progress);
}

void Builder::run_from(std::size_t first, std::size_t jobs, const ProgressCallback& progress) {
  std::size_t done = first;
  const auto report = [&](const Task& task, std::size_t finished) {
    const std::scoped_lock lock(mutex_);
    done += finished;
    if (progress)
      progress({done, tasks_.size(), task.definition->file + " for " + target_of(task)});
  };
  parallel_for(tasks_.size() - first, jobs, [&](std::size_t index) {
    Task& task = tasks_[first + index];
    report(task, 0);
    run(task);
    report(task, 1);
  });
}

void Builder::run(Task& task) {
  const Definition& definition = *task.definition;
  const Backend& backend = *toolchain_.target(target_of(task)).backend;
  const Destination& destination = destinations_[task.destination];
  const std::vector<DefinitionPtr> kernels = kernels_in(task.definition);
  const auto end = [&](Outcome outcome, std::string reason) {
    task.outcome = outcome;
    task.reason = std::move(reason);
  };
  try {
    if (!task.table && !may_have_kernels(definition))
      return end(Outcome::empty, "it has no kernels");
    for (const DefinitionPtr& kernel : kernels) {
      if (std::string reason = reason_to_skip(*kernel, backend, destination); !reason.empty())
        return end(
            is_left_out(*kernel, backend, destination) ? Outcome::excluded : Outcome::refused,
            std::move(reason));
    }
    if (definition.step) return build_step(task);
    task.table ? build_kernel(task, task.definition) : build_file(task);
  } catch (const UnknownTarget&) {
    throw;
  } catch (const CompilerLost& lost) {
    end(Outcome::failed, lost.what());
  } catch (const CompileError& error) {
    if (!task.table && !sources_[task.source].tables.empty()) {
      end(Outcome::empty,
          "its kernels without a table do not compile: " + first_error(error.log()));
    } else if (is_lost_in_precision(*kernels.front(), error.log()) ||
               (is_native(*kernels.front(), backend) && !failed_for_double(error, destination))) {
      end(Outcome::failed,
          definition.variant.empty()
              ? error.what()
              : fmt::format("with {}, {}", to_string(definition.variant), error.what()));
    } else {
      end(Outcome::refused, first_error(error.log()));
      task.log = error.what();
    }
  } catch (const InputError& error) {
    end(Outcome::failed, error.what());
    task.bad_input = true;
  } catch (const Error& error) {
    end(Outcome::failed, error.what());
  }
}

void Builder::note(Task& task, const ObtainedBinary& obtained) {
  task.binaries.emplace(obtained.key, obtained.layer);
  if (obtained.target->id != target_of(task) && purpose_ == Purpose::build)
    task.remark = "built for " + obtained.target->id;
  const std::scoped_lock lock(mutex_);
  seen_.insert(obtained.key);
  if (obtained.layer == nullptr) compiled_.insert(obtained.key);
}

void Builder::build_kernel(Task& task, const DefinitionPtr& definition) {
  KernelBuilds builds(resolver_, toolchain_, definition, destinations_[task.destination], purpose_,
                      {.obtained = [&](const ObtainedBinary& obtained) { note(task, obtained); },
                       .found = &found_});
  warm(builds, store_);
  task.kernels.push_back(task.table ? task.table : definition);
  if (!task.table) return;
  // Tasks that have the same binary would all find the same, so only the first looks.
  const ObtainedBinary& first = builds.first().obtained;
  if (const std::scoped_lock lock(mutex_);
      !surveyed_.emplace(task.source, task.destination, first.key).second)
    return;
  task.has_others = std::ranges::any_of(first.binary->kernels, [&](const CompiledKernel& kernel) {
    return !kernel.symbol.empty() && !has_table(sources_[task.source], kernel.signature);
  });
}

void Builder::build_step(Task& task) {
  std::deque<KernelBuilds> builds;
  for (const DefinitionPtr& kernel : task.definition->kernels) {
    builds.emplace_back(
        resolver_, toolchain_, kernel, destinations_[task.destination], purpose_,
        KernelBuilds::Hooks{
            .obtained = [&](const ObtainedBinary& obtained) { note(task, obtained); },
            .found = &found_});
  }
  warm_step(task.definition, builds, store_);
  task.kernels.push_back(task.table);
}

void Builder::build_file(Task& task) {
  const Destination& destination = destinations_[task.destination];
  const ObtainedBinary obtained =
      resolver_.get(*task.definition, first_macros(task.definition, destination.limits()),
                    destination.targets, purpose_, &found_);
  note(task, obtained);
  std::set<std::string_view> instantiated;
  for (const CompiledKernel& kernel : obtained.binary->kernels) {
    const std::string_view name = kernel.signature.name;
    if (!kernel.symbol.empty()) instantiated.insert(name.substr(0, name.find('<')));
  }
  std::vector<std::string> notes;
  for (const CompiledKernel& kernel : obtained.binary->kernels) {
    const Signature& signature = kernel.signature;
    if (has_table(sources_[task.source], signature)) continue;
    if (!kernel.symbol.empty()) {
      build_kernel(task, kernel_of(*task.definition, signature.name));
    } else if (!kernel.refusal.empty()) {
      if (is_lost_in_precision(*task.definition, kernel.refusal)) task.outcome = Outcome::failed;
      notes.push_back(fmt::format("{} is left out: {}", signature.name,
                                  translate_log(*task.definition->sources, kernel.refusal)));
    } else if (signature.is_template) {
      if (instantiated.contains(signature.name)) continue;
      notes.push_back(
          fmt::format("{0} is a template: name an instance in ktune.toml, as entry = \"{0}<...>\"",
                      signature.name));
    } else {
      add_once(notes, signature.name + " is overloaded, so it cannot be launched by name");
    }
  }
  if (task.kernels.empty() && task.outcome != Outcome::failed) task.outcome = Outcome::empty;
  task.reason = task.kernels.empty() && notes.empty() ? "it has no kernels" : join(notes, "; ");
}

BuildResult Builder::result_of(std::size_t source, const std::vector<const Task*>& tasks) const {
  BuildResult result{sources_[source].file, {}, target_of(*tasks.front())};
  const auto status_of = [&](const Task& task) {
    if (task.outcome != Outcome::built)
      return task.outcome == Outcome::failed ? Status::failed : Status::skipped;
    const auto is_new = [&](const auto& binary) { return compiled_.contains(binary.first); };
    return std::ranges::any_of(task.binaries, is_new) ? Status::compiled : Status::cached;
  };
  for (const Task* task : tasks) result.status = std::max(result.status, status_of(*task));
  std::vector<std::string> reasons;
  std::set<std::string_view> listed;
  for (const Task* task : tasks) {
    for (const DefinitionPtr& kernel : task->kernels) {
      if (listed.insert(kernel->name).second) result.kernels.push_back(kernel->name);
    }
    if (!task->remark.empty() && result.status != Status::failed) add_once(reasons, task->remark);
    if (task->reason.empty() ||
        (result.status == Status::failed && task->outcome != Outcome::failed))
      continue;
    std::string part = task->table ? task->table->name : "";
    const std::optional<Precision> precision = precision_of(*task->definition);
    if (precision && task->outcome == Outcome::refused)
      part += fmt::format("{}{}", part.empty() ? "" : " in ", to_string(*precision));
    const bool one_of_several =
        !part.empty() && result.status != Status::skipped && task->outcome != Outcome::failed;
    add_once(reasons, one_of_several ? part + " is skipped: " + task->reason : task->reason);
  }
  result.reason = join(reasons, "\n");
  return result;
}

BuildReport Builder::report() const {
  std::vector<std::map<std::string, std::vector<const Task*>>> by_source(sources_.size());
  for (const Task& task : tasks_) by_source[task.source][target_of(task)].push_back(&task);
  std::vector<std::string> targets;
  for (const Destination& destination : destinations_)
    add_once(targets, destination.targets.front());

  BuildReport report{.compiled = compiled_.size(), .cached = seen_.size() - compiled_.size()};
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    bool refused = false;
    bool settled = false;
    for (const auto& [target, tasks] : by_source[source]) {
      for (const Task* task : tasks) {
        refused = refused || task->outcome == Outcome::refused;
        settled =
            settled || (task->outcome != Outcome::refused && task->outcome != Outcome::excluded);
        report.bad_input = report.bad_input || task->bad_input;
      }
    }
    for (const std::string& target : targets) {
      if (!sources_[source].error.empty()) {
        report.results.push_back(
            {sources_[source].file, {}, target, Status::failed, sources_[source].error});
        report.bad_input = true;
        continue;
      }
      const std::vector<const Task*>& tasks = by_source[source][target];
      if (tasks.empty()) continue;  // The device stands in for other precisions.
      BuildResult& result = report.results.emplace_back(result_of(source, tasks));
      if (refused && !settled) {
        result.status = Status::failed;
        result.reason = unbuildable(*kernels_in(tasks.front()->definition).front(), result.reason,
                                    tasks.front()->log);
      }
    }
  }
  report.skipped = std::ranges::count(report.results, Status::skipped, &BuildResult::status);
  report.failed = std::ranges::count(report.results, Status::failed, &BuildResult::status);
  return report;
}

std::vector<Explanation> Builder::explanations() const {
  std::vector<Explanation> found;
  for (const ProjectSource& source : sources_) {
    if (!source.error.empty()) found.push_back({source.file, {}, {}, false, source.error});
  }
  for (const Task& task : tasks_) {
    if (task.outcome != Outcome::built && task.outcome != Outcome::failed) continue;
    std::vector<std::string> names;
    for (const DefinitionPtr& kernel : task.kernels) add_once(names, kernel->name);
    std::vector<std::string> layers;
    for (const auto& [key, layer] : task.binaries)
      add_once(layers, layer == nullptr ? "" : layer->title());
    const Values& variant = task.definition->variant;
    const bool hit = task.outcome == Outcome::built;
    found.push_back({sources_[task.source].file,
                     (task.table ? task.table->name : join(names)) +
                         (variant.empty() ? "" : " (" + to_string(variant) + ")"),
                     target_of(task), hit,
                     hit ? "found in " + join(layers, " and ") : task.reason});
  }
  return found;
}

std::vector<DefinitionPtr> Builder::built() const {
  std::map<std::pair<std::size_t, std::string>, DefinitionPtr> by_name;
  for (const Task& task : tasks_) {
    if (task.outcome == Outcome::failed) continue;
    if (!task.table && may_have_kernels(*task.definition))
      by_name[{task.source, ""}] = task.definition;
    for (const DefinitionPtr& kernel : task.kernels)
      by_name[{task.source, kernel->origin.string() + kernel->name}] = kernel;
  }
  std::vector<DefinitionPtr> definitions;
  definitions.reserve(by_name.size());
  for (const auto& [name, definition] : by_name) definitions.push_back(definition);
  return definitions;
}

std::set<std::pair<std::size_t, std::size_t>> Builder::failures() const {
  std::set<std::pair<std::size_t, std::size_t>> failed;
  for (const Task& task : tasks_) {
    if (task.outcome == Outcome::failed) failed.emplace(task.source, task.destination);
  }
  return failed;
}

}  // namespace ktune::detail
