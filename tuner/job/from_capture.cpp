#include <algorithm>

#include "tuner/job/arguments.hpp"

namespace ktune::detail {

Job job_from_capture(const DefinitionPtr& definition, const Signature& signature,
                     const Problem& problem, const ShapedConfigs& configs, Capture capture) {
  using Kind = Parameter::Kind;
  const auto suits = [](const CapturedArgument& given, const Parameter& parameter) {
    return given.kind == parameter.kind &&
           (given.kind != Kind::value || parameter.type.scalar == Scalar::other ||
            given.value.size() == parameter.type.size || given.type.scalar == Scalar::other);
  };
  if (!std::ranges::equal(capture.arguments, signature.parameters, suits)) {
    throw InputError(
        fmt::format("{} now takes other arguments than were captured", definition->label()));
  }
  Job job{.definition = definition,
          .problem = problem,
          .storages = std::move(capture.storages),
          .variables = std::move(capture.variables),
          .cache_config = capture.cache_config};
  const std::vector<int> listed = match_arguments(*definition, signature);
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const CapturedArgument& given = capture.arguments[i];
    JobArgument& argument =
        job.arguments.emplace_back(describe_argument(*definition, signature, i, listed[i]));
    // The caller's data stands in for the manifest's, but for lengths that follow the
    // configuration.
    argument.value_formula = nullptr;
    if (argument.kind == Kind::buffer && !argument.length_follows_configuration)
      argument.count_formula = nullptr;
    if (argument.check.scalar == Scalar::other && argument.fields.size() <= 1)
      argument.check.scalar = given.type.scalar;
    if (const auto expected = capture.expected.find(argument.name);
        expected != capture.expected.end()) {
      job.data = hash_values(job.data, hash_bytes(expected->second));
      argument.expected = std::move(expected->second);
    }
    argument.value = given.value;
    argument.storage = given.storage;
    argument.offset = given.offset;
    argument.bytes = given.bytes;
    if (argument.storage >= 0)
      job.data = hash_values(job.data, hash_bytes(job.storages[argument.storage]));
  }
  for (const JobArgument& argument : job.arguments) {
    if (argument.storage < 0 || argument.count_formula == nullptr) continue;
    std::string& storage = job.storages[argument.storage];
    storage.resize(std::max(storage.size(), argument.offset + most_bytes(job, argument, configs)));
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
  const std::vector<int> entries = match_arguments(*definition, signature);
  const std::vector<BoundArgument> bound = own.bind(configs.at(0));
  const auto contents = [&](const CapturedArgument& given) {
    return std::string_view(capture.storages[given.storage]).substr(given.offset, given.bytes);
  };
  for (std::size_t i = 0; i < bound.size(); ++i) {
    const CapturedArgument& given = capture.arguments[i];
    if (given.value != bound[i].value || (given.storage < 0) != (bound[i].storage < 0)) return;
    if (given.storage < 0) continue;
    const std::optional<std::string>& expected = own.arguments[i].expected;
    const ArgumentOptions& options = listed[entries[i]];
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
