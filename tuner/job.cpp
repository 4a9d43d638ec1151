#include "tuner/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ktune/units.hpp>
#include <numeric>

#include "core/base/access.hpp"
#include "core/base/text.hpp"
#include "core/device/context.hpp"
#include "core/manifest/npy.hpp"
#include "core/source/language.hpp"
#include "tuner/elements.hpp"

namespace ktune::detail {
namespace {

using Kind = Parameter::Kind;

/// Runs `action`, and puts the argument's place and name before any InputError.
template <class Action>
auto about(const JobArgument& argument, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    const std::string_view cause = error.what();
    if (cause.starts_with(argument.place)) throw;
    throw InputError(fmt::format("{}: the argument {}: {}", argument.place, argument.name, cause));
  }
}

std::string npy_bytes(const fs::path& file, Scalar scalar) {
  const NpyArray array = read_npy(file);
  if (scalar != Scalar::other && array.scalar != scalar) {
    throw InputError(fmt::format("{} holds {}, and the kernel takes {}", file.string(),
                                 describe({array.scalar, 0}), describe({scalar, 0})));
  }
  return {reinterpret_cast<const char*>(array.data.data()), array.data.size()};
}

std::uint64_t bytes_for(const JobArgument& argument, const Bindings& bindings) {
  std::uint64_t bytes = 0;
  if (__builtin_mul_overflow(bindings.count(*argument.count_formula), argument.type.size, &bytes)) {
    throw InputError("its length is beyond any memory");
  }
  return bytes;
}

std::uint64_t most_bytes(const Job& job, const JobArgument& argument,
                         std::span<const Candidate> candidates) {
  std::uint64_t most = 0;
  for (const Candidate& candidate : candidates) {
    const Bindings bindings(*job.definition, candidate.config, job.problem, candidate.shape);
    most = std::max(most, bytes_for(argument, bindings));
  }
  return most;
}

/// What both kinds of job take from the signature and the manifest.
JobArgument describe_argument(const Definition& definition, const Parameter& parameter,
                              int listed) {
  JobArgument argument{
      {.name = parameter.name, .kind = parameter.kind, .read_only = parameter.read_only},
      parameter.type,
      definition.place};
  if (parameter.kind == Kind::handle) {
    throw InputError(fmt::format("{}: cannot copy the {} {} to tune or run it", definition.label(),
                                 parameter.spelling, parameter.name));
  }
  argument.check.scalar = parameter.type.scalar;
  if (listed < 0) return argument;
  const ArgumentOptions& options = definition.options.args[listed];
  const ArgumentRule& rule = definition.rules.args[listed];
  if (!options.place.empty()) argument.place = options.place;
  if (const std::optional<Type> type = type_named(options.type)) argument.type = *type;
  argument.check = {argument.type.scalar, options.compare, options.rtol, options.atol};
  argument.reset_each_launch = options.reset_each_launch;
  if (rule.value) argument.value_formula = &*rule.value;
  if (rule.count) argument.count_formula = &*rule.count;
  if (rule.local) argument.count_formula = &*rule.local;
  about(argument, [&] {
    if (argument.count_formula != nullptr && argument.type.size == 0) {
      throw InputError(fmt::format("the elements of \"{}\" have no known size; give `type`",
                                   parameter.spelling));
    }
    if (!options.expect.empty())
      argument.expected = npy_bytes(options.expect, argument.type.scalar);
  });
  return argument;
}

std::string first_contents(const Job& job, JobArgument& argument, const ArgumentOptions& options,
                           std::span<const Candidate> candidates, const DeviceInfo& device) {
  const Scalar scalar = argument.type.scalar;
  const bool counted = argument.count_formula != nullptr;
  if (!counted && options.fill_file.empty()) throw InputError("it needs a `count`");
  const std::uint64_t needed = counted ? most_bytes(job, argument, candidates) : 0;
  std::uint64_t taken = 0;
  for (const std::string& storage : job.storages) taken += storage.size();
  if (needed > device.max_allocation_bytes || needed + taken > device.memory_bytes) {
    throw DeviceError(
        fmt::format("{}: the argument {}: cannot allocate {} on {} ({}): it has {} of memory, and "
                    "allows {} in one piece",
                    argument.place, argument.name, format_bytes(needed), device.id, device.name,
                    format_bytes(device.memory_bytes), format_bytes(device.max_allocation_bytes)));
  }
  if (!options.fill_file.empty()) {
    std::string contents = npy_bytes(options.fill_file, scalar);
    if (contents.size() < needed) {
      throw InputError(fmt::format("{} has {} elements, and `count` asks for {}",
                                   options.fill_file.string(), contents.size() / argument.type.size,
                                   needed / argument.type.size));
    }
    if (counted) contents.resize(needed);
    argument.bytes = contents.size();
    return contents;
  }
  std::string contents(needed, '\0');
  const std::uint64_t seed = hash_bytes(argument.name).low;
  if (options.fill_min && scalar == Scalar::other && *options.fill_min != Value(0)) {
    throw InputError("to fill a structure with numbers, give their `type`");
  }
  if (options.fill_min && options.fill_max) {
    fill_random(contents, scalar, *options.fill_min, *options.fill_max, seed);
  } else if (options.fill_min) {
    fill_constant(contents, scalar, *options.fill_min);
  } else if (is_floating(scalar)) {
    fill_random(contents, scalar, 0, 1, seed);
  }
  return contents;
}

/// A scalar that the manifest does not list takes the size of its name.
std::string size_as_bytes(const Job& job, const JobArgument& argument) {
  const Values sizes = job.problem.to_size(job.definition->rules).named;
  if (argument.kind != Kind::value || !sizes.contains(argument.name)) {
    throw InputError(fmt::format("`args` lacks it; add {} = {}", argument.name,
                                 argument.kind == Kind::value   ? "VALUE"
                                 : argument.kind == Kind::local ? "{ local = COUNT }"
                                                                : "{ count = COUNT }"));
  }
  return to_bytes(sizes.at(argument.name), argument.type.scalar);
}

void check_suits(const ArgumentOptions& options, const Parameter& parameter,
                 const std::string& place) {
  const bool as_buffer =
      !options.count.empty() || options.null || options.fill_min || !options.fill_file.empty();
  const char* needs = nullptr;
  if (parameter.kind == Kind::value && (as_buffer || !options.local.empty())) {
    needs = "a value, such as 1 or \"n\"";
  } else if (parameter.kind == Kind::buffer && (!options.value.empty() || !options.local.empty())) {
    needs = "a table, such as { count = \"n\" }";
  } else if (parameter.kind == Kind::local && (as_buffer || !options.value.empty())) {
    needs = "a table, such as { local = \"block_size_x\" }";
  }
  const std::optional<Type> named = type_named(options.type);
  if (named && size_of(parameter.type.scalar) > 1 && named->scalar != parameter.type.scalar) {
    needs = "no other `type`";
  }
  if (needs != nullptr) {
    throw InputError(fmt::format("{}: the parameter {} has type {}, so it takes {}", place,
                                 parameter.name, parameter.spelling, needs));
  }
}

/// Gives buffers that overlap one storage, and reads each storage from the device.
void copy_buffers(Job& job, const Device& device, Arguments arguments) {
  DeviceState& state = *Access::state(device);
  const bool opaque = state.backend().has(KTUNE_PLUGIN_OPAQUE_MEMORY);
  const auto address = [&](std::size_t i) {
    return reinterpret_cast<std::uintptr_t>(arguments[i].data);
  };
  std::vector<std::size_t> order(arguments.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, address);
  std::vector<std::uintptr_t> starts;
  for (const std::size_t i : order) {
    JobArgument& argument = job.arguments[i];
    if (argument.kind != Kind::buffer || arguments[i].data == nullptr) continue;
    if (starts.empty() || address(i) >= starts.back() + (opaque ? 1 : job.storages.back().size())) {
      starts.push_back(address(i));
      job.storages.emplace_back();
    }
    argument.storage = static_cast<std::int32_t>(starts.size() - 1);
    argument.offset = address(i) - starts.back();
    job.storages.back().resize(
        std::max(job.storages.back().size(), argument.offset + argument.bytes));
  }
  device.synchronize();
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (job.storages[i].empty()) continue;
    check(state.plugin().read(state.context(), job.storages[i].data(),
                              reinterpret_cast<void*>(starts[i]), 0, job.storages[i].size()),
          device.id());
  }
}

}  // namespace

std::vector<BoundArgument> Job::bind(const Candidate& candidate) const {
  const Bindings bindings(*definition, candidate.config, problem, candidate.shape);
  std::vector<BoundArgument> bound(arguments.begin(), arguments.end());
  for (std::size_t i = 0; i < bound.size(); ++i) {
    const JobArgument& argument = arguments[i];
    about(argument, [&] {
      if (argument.value_formula != nullptr) {
        bound[i].value = to_bytes(argument.value_formula->evaluate(bindings), argument.type.scalar);
      }
      if (argument.count_formula != nullptr) {
        const std::uint64_t least = argument.kind == Kind::local ? argument.bytes : 0;
        bound[i].bytes = std::max(least, bytes_for(argument, bindings));
      }
    });
  }
  return bound;
}

std::vector<int> match_arguments(const Definition& definition, const Signature& signature) {
  const std::vector<Parameter>& parameters = signature.parameters;
  std::vector<int> listed(parameters.size(), -1);
  for (std::size_t i = 0; i < definition.options.args.size(); ++i) {
    const ArgumentOptions& options = definition.options.args[i];
    const std::string& place = options.place.empty() ? definition.place : options.place;
    const auto parameter = std::ranges::find(parameters, options.name, &Parameter::name);
    if (parameter == parameters.end()) {
      std::vector<std::string> names;
      for (const Parameter& each : parameters) add_once(names, each.name);
      throw InputError(fmt::format("{}: {} has no parameter \"{}\"{}", place, definition.name,
                                   options.name, suggest(options.name, names)));
    }
    check_suits(options, *parameter, place);
    listed[parameter - parameters.begin()] = static_cast<int>(i);
  }
  return listed;
}

bool depends_on_configuration(const Definition& definition, const Expression& expression) {
  const std::vector<Choice>& tune = definition.options.tune;
  return std::ranges::any_of(expression.names(), [&](const std::string& name) {
    return is_built_in_parameter(name) || contains(grid_names, name) ||
           std::ranges::find(tune, name, &Choice::name) != tune.end();
  });
}

Job job_from_manifest(const DefinitionPtr& definition, const Signature& signature,
                      const Problem& problem, std::span<const Candidate> candidates,
                      const DeviceInfo& device) {
  Job job{definition, problem};
  const std::vector<int> listed = match_arguments(*definition, signature);
  for (std::size_t i = 0; i < listed.size(); ++i) {
    JobArgument argument = describe_argument(*definition, signature.parameters[i], listed[i]);
    about(argument, [&] {
      if (argument.kind == Kind::value &&
          (argument.type.size == 0 || argument.type.size != size_of(argument.type.scalar))) {
        throw InputError(
            fmt::format("a manifest cannot give a value of type {}; use Function::tune",
                        signature.parameters[i].spelling));
      }
      const bool given = argument.kind == Kind::buffer ? listed[i] >= 0
                                                       : argument.value_formula != nullptr ||
                                                             argument.count_formula != nullptr;
      if (!given) {
        argument.value = size_as_bytes(job, argument);
      }
    });
    job.arguments.push_back(std::move(argument));
  }
  job.bind(candidates.front());  // A wrong scalar is found before gigabytes are filled.

  for (std::size_t i = 0; i < listed.size(); ++i) {
    JobArgument& argument = job.arguments[i];
    if (argument.kind != Kind::buffer || definition->options.args[listed[i]].null) continue;
    argument.storage = static_cast<std::int32_t>(job.storages.size());
    job.storages.push_back(about(argument, [&] {
      return first_contents(job, argument, definition->options.args[listed[i]], candidates, device);
    }));
  }
  return job;
}

Job job_from_launch(const DefinitionPtr& definition, const Signature& signature,
                    const Problem& problem, std::span<const Candidate> candidates,
                    const Device& device, Arguments arguments) {
  Job job{definition, problem};
  const std::vector<int> listed = match_arguments(*definition, signature);
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const Argument& given = arguments[i];
    JobArgument& argument = job.arguments.emplace_back(
        describe_argument(*definition, signature.parameters[i], listed[i]));
    // The caller's data stands in for the manifest's, but for lengths that follow the
    // configuration.
    argument.value_formula = nullptr;
    argument.expected.reset();
    if (argument.count_formula != nullptr && argument.kind == Kind::buffer &&
        !depends_on_configuration(*definition, *argument.count_formula)) {
      argument.count_formula = nullptr;
    }
    if (argument.check.scalar == Scalar::other) argument.check.scalar = given.type.scalar;
    argument.bytes = given.bytes;
    if (argument.kind == Kind::value)
      argument.value.assign(static_cast<const char*>(given.data), given.type.size);
    if (argument.kind == Kind::buffer && given.data != nullptr &&
        given.bytes == Argument::unknown_length) {
      throw InputError(
          fmt::format("{}: tuning must know the length of {}; pass ktune::view(pointer, count)",
                      definition->label(), argument.name));
    }
  }
  copy_buffers(job, device, arguments);
  for (const JobArgument& argument : job.arguments) {
    if (argument.storage < 0 || argument.count_formula == nullptr) continue;
    std::string& storage = job.storages[argument.storage];
    storage.resize(
        std::max(storage.size(), argument.offset + most_bytes(job, argument, candidates)));
  }
  return job;
}

}  // namespace ktune::detail
