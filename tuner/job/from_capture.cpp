#include <algorithm>

#include "tuner/job/arguments.hpp"

namespace ktune::detail {

namespace {

using Kind = Parameter::Kind;

void place_as(const CapturedArgument& given, JobArgument& argument) {
  // The caller's data stands in for the manifest's, but for what follows the configuration.
  if (!given.follows_formula) argument.value_formula = nullptr;
  if (argument.kind == Kind::buffer &&
      (!argument.length_follows_configuration || given.kind != Kind::buffer))
    argument.count_formula = nullptr;
  // Elements that are passed as raw memory are still compared as the numbers that they are.
  const bool is_raw = given.type.size == 0 && size_of(given.type.scalar) > 1;
  if ((is_raw || (argument.check.scalar == Scalar::other && argument.fields.size() <= 1)) &&
      std::ranges::none_of(argument.fields, &Leaf::is_pointer))
    argument.check.scalar = given.type.scalar;
  argument.kind = given.kind;
  argument.value = given.value;
  argument.storage = given.storage;
  argument.offset = given.offset;
  argument.lead = given.lead;
  argument.bytes = given.bytes;
}

/// A field of a capture that lists only parameters, as those of ktune 0.1 do.
CapturedArgument field_within(const Definition& definition, const FlatParameter& field,
                              std::string_view structure) {
  std::string bytes(structure.substr(std::min<std::size_t>(field.place.offset, structure.size()),
                                     field.place.size));
  if (field.kind == Kind::buffer && bytes.find_first_not_of('\0') != std::string::npos &&
      (field.uses & (Parameter::reads | Parameter::writes)) != 0)
    throw InputError(fmt::format("{} was captured without what {} points to. Capture it again",
                                 definition.label(), field.name));
  bytes.resize(field.place.size);
  return {.type = field.type, .value = std::move(bytes)};
}

}  // namespace

std::vector<JobArgument> captured_arguments(const JobKernel& kernel,
                                            std::span<const CapturedArgument> captured) {
  const Definition& definition = *kernel.definition;
  const std::size_t count = kernel.signature->parameters.size();
  const auto refuse = [&] {
    return InputError(
        fmt::format("{} now takes other arguments than were captured", definition.label()));
  };
  if (captured.size() < count || (captured.size() > count && kernel.parameters.size() == count))
    throw refuse();
  std::vector<JobArgument> arguments;
  arguments.reserve(kernel.parameters.size());
  for (const FlatParameter& parameter : kernel.parameters) {
    const std::size_t i = arguments.size();
    const auto own =
        i < count || (i < captured.size() && captured[i].name == parameter.name)
            ? captured.begin() + static_cast<std::ptrdiff_t>(i)
            : std::ranges::find(captured.subspan(count), parameter.name, &CapturedArgument::name);
    const CapturedArgument given =
        own != captured.end()
            ? *own
            : field_within(definition, parameter, captured[parameter.place.holder].value);
    const bool may_be_value =
        parameter.place.holder >= 0 || parameter.describes != FlatParameter::Describes::nothing;
    const bool has_size =
        given.value.size() == parameter.place.size ||
        (!may_be_value && !parameter.has_fields && parameter.type.scalar == Scalar::other);
    if (given.kind == Kind::value ? !has_size || (parameter.kind != Kind::value && !may_be_value)
                                  : given.kind != parameter.kind)
      throw refuse();
    place_as(given,
             arguments.emplace_back(describe_argument(definition, *kernel.signature, parameter)));
  }
  return arguments;
}

JobArgument reached_argument(const JobKernel& kernel, const ReachedBuffer& buffer) {
  const Signature& signature = *kernel.signature;
  if (buffer.layout >= signature.layouts.size())
    throw InputError(
        fmt::format("{} now takes other arguments than were captured", kernel.definition->label()));
  FlatParameter pointer = part_of(signature, buffer.layout, buffer.where.name, 0);
  for (const ArgumentPart& part : match_element_parts(*kernel.definition, signature)) {
    if (part.name == buffer.path) pointer.listed = part.listed;
  }
  JobArgument argument = describe_argument(*kernel.definition, signature, pointer);
  argument.length_follows_configuration = false;
  place_as(buffer.where, argument);
  return argument;
}

Job job_from_capture(const DefinitionPtr& definition, const Signature& signature,
                     const Problem& problem, const ShapedConfigs& configs, Capture capture) {
  Job job{.definition = definition,
          .problem = problem,
          .kernels = {{definition, signature}},
          .size_sources = size_sources(*definition, signature),
          .storages = std::move(capture.storages),
          .links = std::move(capture.links),
          .variables = std::move(capture.variables),
          .expected_variables = std::move(capture.expected_variables),
          .cache_config = capture.cache_config};
  job.arguments = captured_arguments(job.kernels.front(), capture.arguments);
  for (const ReachedBuffer& buffer : capture.reached)
    job.arguments.push_back(reached_argument(job.kernels.front(), buffer));
  for (const std::string& storage : job.storages)
    job.data = hash_values(job.data, hash_bytes(storage));
  for (JobArgument& argument : job.arguments) {
    const auto expected = capture.expected.find(argument.name);
    if (expected == capture.expected.end()) continue;
    job.data = hash_values(job.data, hash_bytes(expected->second));
    argument.expected = std::move(expected->second);
  }
  for (const JobArgument& argument : job.arguments) {
    if (argument.storage < 0 || argument.count_formula == nullptr) continue;
    std::string& storage = job.storages[argument.storage];
    storage.resize(std::max(storage.size(),
                            argument.offset + argument.lead + most_bytes(job, argument, configs)));
  }
  return job;
}

void add_expected_results(const DefinitionPtr& definition, const Signature& signature,
                          const Problem& problem, const ShapedConfigs& configs,
                          const DeviceInfo& device, Capture& capture) {
  const std::vector<ArgumentOptions>& listed = definition->options.args;
  if (!has_expect(*definition)) return;
  Job own;
  try {
    own = job_from_manifest(definition, signature, problem, configs, device);
  } catch (const InputError&) {
    return;  // Its files do not suit this size, or are not here.
  }
  const std::vector<FlatParameter>& parameters = own.kernels.front().parameters;
  if (own.arguments.size() != capture.arguments.size() || !capture.links.empty()) return;
  const std::vector<BoundArgument> bound = own.bind(configs.at(0));
  const auto contents = [&](const CapturedArgument& given) {
    return std::string_view(capture.storages[given.storage]).substr(given.offset, given.bytes);
  };
  for (std::size_t i = 0; i < bound.size(); ++i) {
    const CapturedArgument& given = capture.arguments[i];
    if ((given.value != bound[i].value && !parameters[i].has_fields) || given.lead != 0 ||
        (given.storage < 0) != (bound[i].storage < 0))
      return;
    if (given.storage < 0) continue;
    const std::optional<std::string>& expected = own.arguments[i].expected;
    const ArgumentOptions& options = listed[parameters[i].listed];
    // The author cannot have meant a result to depend on contents that were left open.
    const bool is_open =
        !options.fill_min && options.fill_file.empty() && options.fill_formula.empty();
    const bool is_output = bound[i].is_output() && bound[i].has(Parameter::writes) &&
                           (is_open || !bound[i].has(Parameter::reads));
    if ((expected && expected->size() > given.bytes) ||
        (is_output &&
         std::ranges::count(capture.arguments, given.storage, &CapturedArgument::storage) > 1) ||
        (!is_output && !contents(given).starts_with(own.storages[bound[i].storage])))
      return;
  }
  for (const auto& [name, bytes] : own.variables) {
    if (!capture.variables.contains(name) || !capture.variables[name].starts_with(bytes)) return;
  }
  for (std::size_t i = 0; i < bound.size(); ++i) {
    const CapturedArgument& given = capture.arguments[i];
    if (given.storage < 0) continue;
    const std::string first = own.storages[bound[i].storage].substr(0, given.bytes);
    capture.storages[given.storage].replace(given.offset, first.size(), first);
    if (const std::optional<std::string>& expected = own.arguments[i].expected) {
      const std::string_view rest =
          bound[i].length_follows_configuration ? "" : contents(given).substr(expected->size());
      capture.expected[bound[i].name] = *expected + std::string(rest);
    }
  }
}

}  // namespace ktune::detail
