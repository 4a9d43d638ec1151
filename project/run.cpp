#include <fmt/core.h>

#include <ktune/project.hpp>

#include "base/text.hpp"
#include "core/work/kernel/precisions.hpp"
#include "core/work/source/language.hpp"
#include "jit/launch/first_launch.hpp"
#include "jit/launch/function_state.hpp"
#include "jit/session_state.hpp"
#include "jit/start_tuning.hpp"
#include "project/destinations.hpp"
#include "project/kernels.hpp"
#include "project/step_work.hpp"
#include "tuner/job/job.hpp"

namespace ktune {

using namespace detail;

namespace {

DefinitionPtr only_kernel(const std::vector<ProjectSource>& sources) {
  std::vector<DefinitionPtr> tables;
  std::vector<std::string> names;
  std::vector<std::string> steps;
  for (const ProjectSource& source : sources) {
    if (!source.error.empty()) throw InputError(source.error);
    tables.insert(tables.end(), source.tables.begin(), source.tables.end());
    tables.insert(tables.end(), source.steps.begin(), source.steps.end());
    for (const DefinitionPtr& step : source.steps) add_once(steps, step->name);
    for (const DefinitionPtr& table : source.tables) add_once(names, table->name);
  }
  if (tables.empty())
    throw InputError(
        "no ktune.toml has a table for a kernel there; `ktune init --print` drafts one");
  if (tables.size() > 1)
    throw InputError("name one kernel of " + join(names) +
                     (steps.empty() ? "" : ", or with --step one of " + join(steps)));
  return tables.front();
}

Device device_to_run(const Session& session, const DefinitionPtr& definition,
                     const std::string& selection) {
  if (definition->step) return device_to_run(session, definition->kernels.front(), selection);
  if (const std::optional<Precision> precision = precision_of(*definition))
    return Device::select(selection, *precision);
  Device device = Device::select(selection);
  if (device.info().has(Precision::double_) || !may_need(*definition, Precision::double_))
    return device;
  // Only compiling tells whether the source does without it.
  try {
    session.get(Access::make<Kernel>(definition), device);
    return device;
  } catch (const CompileError& error) {
    if (!failed_for_double(error, Destination(device.info()))) throw;
    return Device::select(selection, Precision::double_);
  }
}

/// The arguments that are known before the configuration is, for a record's scope to test.
Values quantities_known(const ArgumentTrees& trees, const Problem& problem) {
  const Definition& definition = trees.definition();
  const Values no_config;
  const Bindings bindings(definition, no_config, problem);
  const std::vector<JobArgument> captured =
      definition.capture
          ? captured_arguments({std::make_shared<Definition>(definition), trees.signature()},
                               definition.capture->arguments)
          : std::vector<JobArgument>();
  Values known;
  for (const Quantity& quantity : quantities_of(trees.signature())) {
    if (quantity.kind != Quantity::Kind::number && quantity.kind != Quantity::Kind::buffer)
      continue;
    const FlatParameter& parameter = trees.parameters()[quantity.index];
    if (quantity.kind == Quantity::Kind::buffer) {
      if (parameter.same_as < 0 || parameter.has_recipe) continue;
      known.emplace(quantity.name, parameter.same_as + 1);
      known.emplace(trees.parameters()[parameter.same_as].name, quantity.index + 1);
    } else if (definition.capture) {
      known[quantity.name] =
          quantity.value_of(read_number(captured[quantity.index].value.data(), quantity.scalar));
    } else if (parameter.listed >= 0) {
      const std::optional<Expression>& formula = definition.rules.args[parameter.listed].value;
      if (formula && bindings.can_evaluate(*formula))
        known[quantity.name] = formula->evaluate(bindings);
    }
  }
  return known;
}

}  // namespace

RunResult run(const Session& session, const Project& project, std::string_view selection,
              const Values& sizes) {
  const std::size_t compiled = session.stats().compiled;
  Services& services = services_of(session);
  const std::vector<ProjectSource> sources = select_sources(services, project);
  const DefinitionPtr definition = only_kernel(sources);
  const Device device = device_to_run(
      session, definition,
      selection.empty() ? captured_device(services.toolchain, sources) : std::string(selection));
  const std::string reason = reason_it_cannot_run(*definition);
  if (!reason.empty() && (sizes.empty() || definition->rules.range.empty())) {
    throw InputError(fmt::format("{} cannot be run: {}", definition->label(), reason));
  }
  for (const auto& [name, value] : sizes) {
    if (std::holds_alternative<std::string>(value.variant()))
      throw InputError(fmt::format("the size {} is \"{}\", and must be a whole number, in digits",
                                   name, value.text()));
  }
  Values named = sizes;
  named.merge(sizes_of(*definition).front());
  if (definition->step) return run_step(session, definition, device, named);
  const Problem problem = problem_for(*definition, named);
  const Size size = problem.to_size(definition->rules);

  const Function function = session.get(Access::make<Kernel>(definition), device);
  if (const std::optional<Seconds> time = services.settings.first_launch_time) {
    TuningDevice tuning_device(services.settings, services.ranks.own(), device.info());
    const KernelBuilds builds(services.resolver, services.toolchain, definition,
                              Destination(device.info()), Purpose::launch);
    FirstLaunch(builds, device.name(), services.store, *time)
        .consider(size, {}, [&](const TuneOptions& options) {
          TuneResult result;
          start_tuning(services, tuning_device, definition, options, Purpose::launch)
              ->tune(problem, result);
        });
  }
  FunctionState& state = *Access::state(function);
  named.merge(quantities_known(state.trees(), problem));
  Launch launch = Launch(size.range).shared(shared_bytes_for(*definition));
  launch.cluster_blocks = problem.cluster;
  const Plan plan = function.plan(launch, named);
  const ShapedConfig shaped{plan.config(), {plan.grid(), plan.block()}};
  Job job = job_for(definition, function.signature(), problem,
                    {1, [&](std::size_t) { return ShapedConfig(shaped); }}, device.info());
  const LoadedStorages storages(device, std::move(job.storages), job.links);
  for (const auto& [name, contents] : job.variables) {
    const std::string bytes = storages.variable(name, contents);
    function.write_variable(name, std::as_bytes(std::span(bytes)));
  }
  double time_ms = 0;
  state.launch_flat(*Access::state(plan), nullptr,
                    storages.arguments(state.trees(), job.bind(shaped)).list, &time_ms);
  return {definition->name, definition->variant,
          device.id(),      size,
          plan.config(),    plan.grid(),
          plan.block(),     plan.tuned(),
          time_ms,          session.stats().compiled - compiled};
}

}  // namespace ktune
