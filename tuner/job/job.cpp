#include "tuner/job/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "compile/inputs.hpp"
#include "core/work/source/language.hpp"
#include "tuner/elements.hpp"
#include "tuner/job/arguments.hpp"

namespace ktune::detail {
namespace {

using Kind = Parameter::Kind;

std::uint64_t bytes_for(const JobArgument& argument, const Bindings& bindings) {
  std::uint64_t bytes = 0;
  if (__builtin_mul_overflow(bindings.count(*argument.count_formula), argument.type.size, &bytes)) {
    throw InputError("its length is beyond any memory");
  }
  return bytes;
}

}  // namespace

std::uint64_t most_bytes(const Job& job, const JobArgument& argument,
                         const ShapedConfigs& configs) {
  const bool varies = depends_on_configuration(*job.definition, argument.count_formula->names());
  std::uint64_t most = 0;
  for (std::size_t i = 0; i < (varies ? configs.count : 1); ++i) {
    const ShapedConfig shaped = configs.at(i);
    const Bindings bindings(*job.definition, shaped.config, job.problem, shaped.shape);
    most = std::max(most, bytes_for(argument, bindings));
  }
  return most;
}

JobArgument describe_argument(const Definition& definition, const Signature& signature,
                              const FlatParameter& parameter) {
  JobArgument argument{{.name = parameter.name,
                        .kind = parameter.kind,
                        .read_only = parameter.read_only,
                        .slot = parameter.place},
                       parameter.type,
                       definition.place};
  if (parameter.kind == Kind::handle) {
    throw InputError(fmt::format("{}: cannot copy the {} {} to tune or run it", definition.label(),
                                 parameter.spelling, parameter.name));
  }
  argument.uses = parameter.uses;
  argument.check = {.scalar = parameter.type.scalar, .in_place = argument.has(Parameter::reads)};
  if (parameter.kind == Kind::buffer && parameter.type.scalar == Scalar::other &&
      !parameter.has_recipe) {
    argument.fields = leaves_of(signature, element_layout(signature, parameter));
    // No trial or probe may make up other contents for pointers.
    if (argument.has(Parameter::reads) &&
        holds_addresses(signature, element_layout(signature, parameter)))
      argument.uses |= Parameter::steers;
    argument.check.scalar = common_scalar(argument.fields);
    for (const Leaf& leaf : argument.fields) {
      if (parameter.read_only && argument.has(Parameter::steers) && is_integer(leaf.scalar))
        argument.inner_sizes.fields.push_back({leaf.offset, leaf.scalar});
    }
    argument.inner_sizes.element_bytes = parameter.type.size;
  }
  argument.multiple = parameter.multiple;
  // A counter that gives out places would soon give those beyond its buffer.
  constexpr int counts_places = Parameter::reads | Parameter::writes | Parameter::steers;
  argument.reset_each_launch = parameter.kind == Kind::buffer && !parameter.read_only &&
                               is_integer(parameter.type.scalar) &&
                               (parameter.uses & counts_places) == counts_places &&
                               (parameter.uses & Parameter::unknown_use) != Parameter::unknown_use;
  const int listed = parameter.listed;
  if (listed < 0) return argument;
  const ArgumentOptions& options = definition.options.args[listed];
  const ArgumentRule& rule = definition.rules.args[listed];
  if (!options.place.empty()) argument.place = options.place;
  if (const std::optional<Type> type = type_named(options.type)) {
    argument.type = *type;
    argument.check.scalar = type->scalar;
    argument.fields.clear();
  }
  argument.check = {argument.check.scalar, options.compare, options.rtol, options.atol,
                    argument.check.in_place};
  argument.reset_each_launch = argument.reset_each_launch || options.reset_each_launch;
  if (rule.value) argument.value_formula = &*rule.value;
  if (rule.count) argument.count_formula = argument.listed_count = &*rule.count;
  if (rule.local) argument.count_formula = &*rule.local;
  argument.length_follows_configuration =
      rule.count && depends_on_configuration(definition, rule.count->names());
  about(argument, [&] {
    if (argument.count_formula != nullptr && argument.type.size == 0) {
      throw InputError(fmt::format("the elements of \"{}\" have no known size; give `type`",
                                   parameter.spelling));
    }
  });
  return argument;
}

bool is_given_in_parts(std::span<const FlatParameter> parameters, std::size_t index) {
  const FlatParameter& whole = parameters[index];
  return whole.listed < 0 && whole.place.holder >= 0 &&
         (whole.kind == Kind::value || whole.may_be_number) &&
         std::ranges::any_of(
             parameters,
             [&](const FlatParameter& part) {
               return part.listed >= 0 && part.place.holder == whole.place.holder &&
                      part.place.offset - whole.place.offset < whole.place.size;
             });
}

std::string value_bytes(const Value& value, Type type) {
  if (type.scalar == Scalar::other && value != Value(0))
    throw InputError("it is no number. Give its parts, or 0 for all of them");
  std::string bytes(type.size, '\0');
  fill_constant(bytes, type.scalar, value);
  return bytes;
}

std::vector<BoundArgument> bind_arguments(const Definition& definition,
                                          std::span<const JobArgument> arguments,
                                          const ShapedConfig& shaped, const Problem& problem) {
  const Bindings bindings(definition, shaped.config, problem, shaped.shape);
  std::vector<BoundArgument> bound(arguments.begin(), arguments.end());
  for (std::size_t i = 0; i < bound.size(); ++i) {
    const JobArgument& argument = arguments[i];
    about(argument, [&] {
      if (argument.value_formula != nullptr) {
        bound[i].value = value_bytes(argument.value_formula->evaluate(bindings), argument.type);
      }
      if (argument.count_formula != nullptr) {
        const std::uint64_t least = argument.kind == Kind::local ? argument.bytes : 0;
        bound[i].bytes = argument.lead + std::max(least, bytes_for(argument, bindings));
      }
    });
  }
  return bound;
}

DescriptorShape descriptor_for(const Definition& definition, const FlatParameter& parameter,
                               const Bindings& bindings) {
  const std::optional<Recipe>& recipe = definition.rules.args[parameter.listed].recipe;
  if (!recipe) throw Error(parameter.name + " has no recipe");
  DescriptorShape shape = work_out(*recipe, parameter.type, bindings);
  shape.by_address = parameter.describes == FlatParameter::Describes::tensor_map_address;
  return shape;
}

void add_descriptors(const JobKernel& kernel, JobLaunch& launch) {
  const Bindings bindings(*kernel.definition, launch.config, launch.problem, launch.shape);
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    const FlatParameter& parameter = kernel.parameters[i];
    BoundArgument& argument = launch.arguments[i];
    if (!parameter.has_recipe || argument.kind != Kind::buffer) continue;
    argument.descriptor = descriptor_for(*kernel.definition, parameter, bindings);
    if (argument.storage < 0 && parameter.same_as >= 0) {
      const BoundArgument& described = launch.arguments[parameter.same_as];
      std::tie(argument.storage, argument.offset, argument.lead, argument.bytes) =
          std::tie(described.storage, described.offset, described.lead, described.bytes);
    }
    if (argument.storage < 0) throw InputError(parameter.name + " describes a null buffer");
  }
}

std::vector<WantedBinary> binaries_of(const std::vector<JobLaunch>& launches) {
  std::vector<WantedBinary> binaries;
  for (const JobLaunch& launch : launches) add_once(binaries, launch.binary);
  return binaries;
}

std::vector<BoundArgument> Job::bind(const ShapedConfig& shaped) const {
  return bind_arguments(*definition, arguments, shaped, problem);
}

JobRun Job::run_of(const ShapedConfig& shaped, const RunSetting& setting) const {
  const Problem& size = setting.problem != nullptr ? *setting.problem : problem;
  JobRun run;
  if (step != nullptr) {
    run.arguments.assign(arguments.begin(), arguments.end());
    if (setting.change) setting.change(run.arguments);
    run.launches = step->launches(shaped.config, run.arguments, setting.settle);
    return run;
  }
  JobLaunch& launch = run.launches.emplace_back();
  launch.binary.macros = tuned_macros(*definition, shaped.config, shaped.shape);
  launch.config = shaped.config;
  launch.problem = size;
  launch.range = size.range.value_or(Range());
  launch.shape = shaped.shape;
  if (setting.settle) setting.settle(launch);
  run.arguments = bind_arguments(*definition, arguments, {shaped.config, launch.shape}, size);
  if (setting.change) setting.change(run.arguments);
  launch.arguments.assign(run.arguments.begin(),
                          run.arguments.begin() + std::ssize(kernels.front().parameters));
  add_descriptors(kernels.front(), launch);
  return run;
}

bool Job::has_expected_results() const {
  return !expected_variables.empty() || std::ranges::any_of(arguments, [](const JobArgument& a) {
    return a.expected.has_value();
  });
}

double Job::work(const ShapedConfig& shaped) const {
  const std::optional<Expression>& formula = definition->rules.work;
  if (!formula) return 1;
  const double amount =
      formula->evaluate(Bindings(*definition, shaped.config, problem, shaped.shape)).real();
  if (amount > 0) return amount;
  throw InputError(fmt::format("{}: `work` must be above 0, and is {}", formula->place(), amount));
}

bool depends_on_configuration(const Definition& definition, const std::vector<std::string>& names) {
  const std::vector<Choice>& tune = definition.options.tune;
  return std::ranges::any_of(names, [&](const std::string& name) {
    return is_built_in_parameter(name) || contains(grid_names, name) ||
           std::ranges::find(tune, name, &Choice::name) != tune.end();
  });
}

std::string_view buffer_named_by(const Definition& definition, const FlatParameter& parameter) {
  const bool names_one =
      parameter.listed >= 0 && !definition.options.args[parameter.listed].buffer.empty();
  return names_one ? std::string_view(definition.options.args[parameter.listed].buffer)
                   : parameter.own_name();
}

}  // namespace ktune::detail
