// Tuning a function on the arguments of a launch.

#include <fmt/core.h>

#include "jit/launch/function_state.hpp"
#include "jit/launch/handles.hpp"
#include "jit/tuning/tuning.hpp"

namespace ktune::detail {

std::string FunctionState::obstacle_to_tuning(const Launch& shape, Arguments arguments) const {
  const auto is_capturing = state_.plugin().is_capturing;
  if (is_capturing != nullptr && is_capturing(state_.context(), shape.stream) != 0)
    return "its stream is being captured into a graph";
  const std::vector<Parameter>& parameters = program_.signature().parameters;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].kind == Parameter::Kind::buffer && arguments[i].data != nullptr &&
        arguments[i].bytes == Argument::unknown_length)
      return fmt::format("{} is a raw pointer; pass ktune::view(pointer, count)",
                         parameters[i].name);
  }
  for (const Length& length : lengths_) {
    if (parameters[length.parameter].kind == Parameter::Kind::buffer)
      return fmt::format("the length of {} follows the configuration; call tune() before plan()",
                         parameters[length.parameter].name);
  }
  return {};
}

TuneResult FunctionState::tune(const TuneOptions& options, const Launch& shape,
                               Arguments arguments) {
  if (shape.explicit_block) {
    throw InputError(
        fmt::format("{}: tuning chooses the block, so it takes a Range", definition().label()));
  }
  check_count(arguments);
  std::vector<Argument> checked(arguments.begin(), arguments.end());
  std::vector<std::uint64_t> converted(checked.size());
  for (std::size_t i = 0; i < checked.size(); ++i) {
    if (adapt_any_argument(definition(), first(), i, arguments[i], device_, converted[i]) !=
        &converted[i])
      continue;
    checked[i].data = &converted[i];
    checked[i].type = first().types[i];
  }
  Problem problem = problem_of(shape);
  read_sizes(arguments, problem);
  if (shape.stream != nullptr) Stream(device_, shape.stream).synchronize();

  // It has a program of its own, so that other threads go on launching meanwhile.
  Rig rig(*resolver_, device_.info(), device_);
  Tuning tuning(rig, program_.definition(), options, Purpose::launch);
  const auto make_job = [&](const Candidates& candidates) {
    Job job = job_from_launch(program_.definition(), program_.signature(), problem, candidates,
                              device_, checked);
    job.variables = modules_->writes();
    job.cache_preference = state_.cache_preference();
    return job;
  };
  TuneResult result;
  tuning.tune(problem, make_job, result, shape.shared_bytes);
  result.compiled = tuning.take_compiled();
  return result;
}

}  // namespace ktune::detail
