#include <algorithm>

#include "tuner/job/arguments.hpp"

namespace ktune::detail {

Job job_from_capture(const DefinitionPtr& definition, const Signature& signature,
                     const Problem& problem, const Candidates& candidates, Capture capture) {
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
    JobArgument& argument = job.arguments.emplace_back(
        describe_argument(*definition, signature.parameters[i], listed[i]));
    // The caller's data stands in for the manifest's, but for lengths that follow the
    // configuration.
    argument.value_formula = nullptr;
    if (argument.count_formula != nullptr && argument.kind == Kind::buffer &&
        !depends_on_configuration(*definition, *argument.count_formula)) {
      argument.count_formula = nullptr;
    }
    if (argument.check.scalar == Scalar::other) argument.check.scalar = given.type.scalar;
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
    storage.resize(
        std::max(storage.size(), argument.offset + most_bytes(job, argument, candidates)));
  }
  return job;
}

}  // namespace ktune::detail
