#include "tuner/probe/scratch.hpp"

#include <algorithm>

#include "tuner/job/arguments.hpp"

namespace ktune::detail {
namespace {

/// Where the buffer ends in its storage: by its `count`, or else by the length that it was given.
std::uint64_t counted_end(const BoundArgument& buffer, const Expression* count,
                          std::uint32_t element_bytes, const Definition& definition,
                          const Problem& problem) {
  const Values no_config;
  const Bindings bindings(definition, no_config, problem);
  try {
    if (count != nullptr && bindings.can_evaluate(*count))
      return buffer.offset + buffer.lead + bindings.count(*count) * element_bytes;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it means nothing at this size.
  }
  return buffer.offset + buffer.bytes;
}

/// The same for a step's, whose `count` is in the kernels that it is given to.
std::uint64_t end_in_launches(const Job& job, const JobArgument& buffer, const JobRun& run) {
  std::optional<std::uint64_t> end;
  for (const JobLaunch& launch : run.launches) {
    const JobKernel& kernel = job.kernels[launch.binary.kernel];
    for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
      if (!overlap(buffer, launch.arguments[i])) continue;
      const JobArgument own =
          describe_argument(*kernel.definition, *kernel.signature, kernel.parameters[i]);
      end =
          std::max(end.value_or(0), counted_end(launch.arguments[i], own.listed_count,
                                                own.type.size, *kernel.definition, launch.problem));
    }
  }
  return std::max(buffer.offset, end.value_or(buffer.offset + buffer.bytes));
}

}  // namespace

void hold_scratch_to_counts(const Job& job, const Problem& problem, JobRun& run) {
  for (std::size_t i = 0; i < run.arguments.size(); ++i) {
    const JobArgument& own = job.arguments[i];
    if (!own.is_output() || own.check.compare != Compare::none || own.length_follows_configuration)
      continue;
    const std::uint64_t end =
        job.step != nullptr
            ? end_in_launches(job, own, run)
            : counted_end(own, own.listed_count, own.type.size, *job.definition, problem);
    run.arguments[i].bytes = end - own.offset;
  }
}

}  // namespace ktune::detail
