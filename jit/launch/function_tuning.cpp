// Tuning a function on the arguments of a launch: at once, or later from a capture.

#include <fmt/core.h>

#include <ktune/detail/units.hpp>

#include "compile/argument_options.hpp"
#include "compile/header_use.hpp"
#include "core/work/manifest/checks.hpp"
#include "jit/launch/function_state.hpp"
#include "jit/launch/handles.hpp"
#include "jit/start_tuning.hpp"
#include "tuner/job/arguments.hpp"

namespace ktune::detail {
namespace {

constexpr const char* in_a_graph = "its stream is being captured into a graph";

bool is_raw_pointer(const Argument& argument) {
  return argument.kind == Parameter::Kind::buffer && argument.data != nullptr &&
         argument.bytes == Argument::unknown_length;
}

}  // namespace

bool FunctionState::is_in_graph(const Launch& shape) const {
  const auto is_capturing = state_.plugin().is_capturing;
  return is_capturing != nullptr && is_capturing(state_.context(), shape.stream) != 0;
}

std::string FunctionState::obstacle_to_tuning(const Launch& shape, Arguments arguments) const {
  if (is_in_graph(shape)) return in_a_graph;
  const std::vector<Parameter>& parameters = builds_.signature().parameters;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (is_raw_pointer(arguments[i]))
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

Snapshot FunctionState::outline_of(const Launch& shape, const Problem& problem,
                                   Arguments arguments) const {
  const std::vector<Parameter>& parameters = builds_.signature().parameters;
  std::vector<Argument> checked(arguments.begin(), arguments.end());
  std::vector<std::uint64_t> converted(checked.size());
  for (std::size_t i = 0; i < checked.size(); ++i) {
    if (adapt_any_argument(definition(), first(), i, arguments[i], device_, converted[i]) ==
        &converted[i]) {
      checked[i].data = &converted[i];
      checked[i].type = first().types[i];
    }
    describe_argument(definition(), builds_.signature(), i, -1);  // Refuses what cannot be copied.
    if (is_raw_pointer(checked[i])) {
      throw InputError(
          fmt::format("{}: tuning must know the length of {}; pass ktune::view(pointer, count)",
                      definition().label(), parameters[i].name));
    }
  }
  if (shape.stream != nullptr) Stream(device_, shape.stream).synchronize();
  Snapshot snapshot = outline(device_, checked);
  snapshot.capture.size = problem.to_size(definition().rules);
  snapshot.capture.shared_bytes = shape.shared_bytes;
  snapshot.capture.cluster = shape.cluster_blocks;
  snapshot.capture.variables = modules_->writes();
  return snapshot;
}

TuneResult FunctionState::tune(const TuneOptions& options, const Launch& shape,
                               Arguments arguments) {
  if (shape.explicit_block) {
    throw InputError(
        fmt::format("{}: tuning chooses the block, so it takes a Range", definition().label()));
  }
  check_count(arguments);
  Problem problem = problem_of(shape);
  read_sizes(arguments, problem);
  Snapshot snapshot = outline_of(shape, problem, arguments);

  // It has builds of its own, so that other threads go on launching meanwhile.
  TuningDevice tuning_device(services_->settings, services_->ranks.own(), device_.info(), device_);
  const std::unique_ptr<Tuning> tuning =
      start_tuning(*services_, tuning_device, builds_.definition(), options, Purpose::launch);
  const auto make_job = [&](const ShapedConfigs& configs, Filling) {
    read_storages(device_, snapshot);
    add_expected_results(builds_.definition(), builds_.signature(), problem, configs,
                         device_.info(), snapshot.capture);
    Job job = job_from_capture(builds_.definition(), builds_.signature(), problem, configs,
                               std::move(snapshot.capture));
    job.origins = snapshot.origins;
    return job;
  };
  TuneResult result;
  tuning->tune(problem, make_job, result, shape.shared_bytes);
  result.compiled = tuning->take_compiled();
  return result;
}

std::vector<Argument> FunctionState::with_lengths(const Problem& problem,
                                                  const ChosenConfig& chosen,
                                                  Arguments arguments) const {
  const Bindings bindings(definition(), *chosen.config, problem, chosen.shape);
  const std::vector<int> listed = match_arguments(definition(), builds_.signature());
  // The manifest's lengths belong to the manifest's range.
  bool counts_hold = true;
  const std::vector<Expression>& range = definition().rules.range;
  for (std::size_t axis = 0; axis < range.size() && problem.range; ++axis) {
    counts_hold = counts_hold && bindings.can_evaluate(range[axis]) &&
                  bindings.count(range[axis]) == (*problem.range)[axis];
  }
  std::vector<Argument> measured(arguments.begin(), arguments.end());
  for (std::size_t i = 0; i < measured.size(); ++i) {
    Argument& argument = measured[i];
    if (!is_raw_pointer(argument)) continue;
    const JobArgument described =
        describe_argument(definition(), builds_.signature(), i, listed[i]);
    if (counts_hold && described.count_formula != nullptr &&
        bindings.can_evaluate(*described.count_formula))
      argument.bytes = bindings.count(*described.count_formula) * described.type.size;
    const auto get_extent = state_.plugin().get_extent;
    std::size_t extent = Argument::unknown_length;
    if (get_extent == nullptr) continue;
    if (ktune_error* error =
            get_extent(state_.context(), const_cast<void*>(argument.data), &extent))
      error->release(error);
    else
      argument.bytes = std::min(argument.bytes, extent);
  }
  return measured;
}

void FunctionState::capture(const Launch& shape, Problem problem, const ChosenConfig* planned,
                            Arguments arguments) {
  if (shape.explicit_block)
    return capturer_->pass_over("a launch with its own grid and block does not follow tuning");
  if (is_in_graph(shape)) return capturer_->pass_over(in_a_graph);
  read_sizes(arguments, problem);
  capturer_->consider(problem.to_size(definition().rules), [&](std::uint64_t most_bytes,
                                                               KernelSpec& kernel) {
    const ChosenConfig chosen = planned != nullptr ? *planned : choose(shape, problem, arguments);
    Snapshot snapshot = outline_of(shape, problem, with_lengths(problem, chosen, arguments));
    std::uint64_t bytes = 0;
    for (const auto& [memory, length] : snapshot.origins) bytes += length;
    if (bytes > most_bytes) {
      throw Error(fmt::format("its buffers have {}, and KTUNE_CAPTURE_SIZE allows {}",
                              format_bytes(bytes), format_bytes(most_bytes)));
    }
    read_storages(device_, snapshot);
    add_expected_results(
        builds_.definition(), builds_.signature(), problem,
        {1, [&](std::size_t) { return ShapedConfig{*chosen.config, chosen.shape}; }},
        device_.info(), snapshot.capture);
    Toolchain& toolchain = services_->toolchain;
    const Target& target = *first().obtained.target;
    HeaderUse use;
    use.add(compile_inputs(definition(), first().macros, target), *first().obtained.binary);
    kernel.sources = use.trimmed(toolchain, definition());
    if (std::optional<KernelSpec> table = reference_table(definition())) {
      const DefinitionPtr reference = reference_of(definition(), {});
      HeaderUse its_use;
      its_use.add(compile_inputs(*reference, first_macros(reference), target), {});
      table->sources = its_use.trimmed(toolchain, *reference);
      snapshot.capture.reference = encode_spec(*table);
    }
    return std::move(snapshot.capture);
  });
}

}  // namespace ktune::detail
