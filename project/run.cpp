#include <fmt/core.h>

#include <ktune/project.hpp>

#include "base/text.hpp"
#include "core/work/kernel/precisions.hpp"
#include "core/work/source/language.hpp"
#include "jit/launch/first_launch.hpp"
#include "jit/session_state.hpp"
#include "jit/start_tuning.hpp"
#include "project/destinations.hpp"
#include "project/kernels.hpp"
#include "tuner/job/job.hpp"

namespace ktune {

using namespace detail;

namespace {

DefinitionPtr only_kernel(const std::vector<ProjectSource>& sources) {
  std::vector<DefinitionPtr> tables;
  std::vector<std::string> names;
  for (const ProjectSource& source : sources) {
    if (!source.error.empty()) throw InputError(source.error);
    tables.insert(tables.end(), source.tables.begin(), source.tables.end());
    for (const DefinitionPtr& table : source.tables) add_once(names, table->name);
  }
  if (tables.empty())
    throw InputError(
        "no ktune.toml has a table for a kernel there; `ktune init --print` drafts one");
  if (tables.size() > 1) throw InputError("name one kernel of " + join(names));
  return tables.front();
}

Device device_to_run(const Session& session, const DefinitionPtr& definition,
                     const std::string& selection) {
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

/// The scalar arguments that are known before the configuration is, for a record's scope to test.
Values scalars_of(const Definition& definition, const Signature& signature,
                  const Problem& problem) {
  const Values no_config;
  const Bindings bindings(definition, no_config, problem);
  const std::vector<int> listed = match_arguments(definition, signature);
  Values scalars;
  for (const Quantity& quantity : quantities_of(signature)) {
    if (quantity.kind != Quantity::Kind::number) continue;
    if (definition.capture) {
      const std::vector<CapturedArgument>& given = definition.capture->arguments;
      if (quantity.index < given.size() &&
          quantity.offset + size_of(quantity.scalar) <= given[quantity.index].value.size())
        scalars[quantity.name] = quantity.value_of(
            read_number(&given[quantity.index].value[quantity.offset], quantity.scalar));
    } else if (listed[quantity.index] >= 0) {
      const std::optional<Expression>& formula =
          definition.rules.args[listed[quantity.index]].value;
      if (formula && bindings.can_evaluate(*formula))
        scalars[quantity.name] = formula->evaluate(bindings);
    }
  }
  return scalars;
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
  const Problem problem = problem_for(*definition, named);
  const Size size = problem.to_size(definition->rules);

  const Function function = session.get(Access::make<Kernel>(definition), device);
  if (const std::optional<Seconds> time = services.settings.first_launch_time) {
    TuningDevice tuning_device(services.settings, services.ranks.own(), device.info());
    const KernelBuilds builds(services.resolver, services.toolchain, definition,
                              Destination(device.info()), Purpose::launch);
    FirstLaunch(builds, services.store, *time).consider(size, {}, [&](const TuneOptions& options) {
      TuneResult result;
      start_tuning(services, tuning_device, definition, options, Purpose::launch)
          ->tune(problem, result);
    });
  }
  named.merge(scalars_of(*definition, function.signature(), problem));
  Launch launch = Launch(size.range).shared(shared_bytes_for(*definition));
  launch.cluster_blocks = problem.cluster;
  const Plan plan = function.plan(launch, named);
  const ShapedConfig shaped{plan.config(), {plan.grid(), plan.block()}};
  const Job job = job_for(definition, function.signature(), problem,
                          {1, [&](std::size_t) { return ShapedConfig(shaped); }}, device.info());
  std::vector<Memory> storages;
  for (const std::string& contents : job.storages) {
    storages.emplace_back(device, contents.size()).write(std::as_bytes(std::span(contents)));
  }
  for (const auto& [name, bytes] : job.variables)
    function.write_variable(name, std::as_bytes(std::span(bytes)));
  const std::vector<BoundArgument> bound = job.bind(shaped);
  std::vector<Argument> arguments(bound.size());
  for (std::size_t i = 0; i < bound.size(); ++i) {
    if (bound[i].kind == Parameter::Kind::value) {
      arguments[i].type = {job.arguments[i].type.scalar,
                           static_cast<std::uint32_t>(bound[i].value.size())};
      arguments[i].data = bound[i].value.data();
    } else if (bound[i].kind == Parameter::Kind::local) {
      arguments[i] = Local{bound[i].bytes};
    } else if (bound[i].storage < 0) {
      arguments[i] = nullptr;
    } else {
      arguments[i] = Argument(storages[bound[i].storage]);
      arguments[i].data = static_cast<const char*>(arguments[i].data) + bound[i].offset;
      arguments[i].bytes -= bound[i].offset;
    }
  }
  const double time_ms = plan.time_with(arguments);
  return {definition->name, definition->variant,
          device.id(),      size,
          plan.config(),    plan.grid(),
          plan.block(),     plan.tuned(),
          time_ms,          session.stats().compiled - compiled};
}

}  // namespace ktune
