#include "jit/launch/function_state.hpp"

#include <alloca.h>
#include <fmt/core.h>

#include <algorithm>

#include "core/base/access.hpp"
#include "core/source/language.hpp"
#include "core/translate/local_arrays.hpp"
#include "jit/launch/handles.hpp"
#include "tuner/job/job.hpp"

namespace ktune::detail {
namespace {

using Kind = Parameter::Kind;

std::atomic<std::uint64_t> functions_made{0};

/// What a thread decided for a recent launch. An id is never used twice, so an entry that matches
/// belongs to the live function that is asking, and its pointers are good.
struct Memo {
  std::uint64_t function = 0;
  std::uint64_t records_version = 0;
  std::array<std::uint64_t, 7> shape{};
  std::array<std::int64_t, max_named_sizes> sizes{};
  Prepared prepared;
};
constexpr std::size_t memo_count = 32;
constinit thread_local std::array<Memo, memo_count> memos{};

/// The same for a function whose configuration does not depend on the size, which is most.
struct GeneralMemo {
  std::uint64_t function = 0;
  std::uint64_t records_version = 0;
  std::uint32_t dimensions = 0;
  std::array<std::uint64_t, 3> items_in_block{};
  std::array<std::uint64_t, 3> most_blocks{};
  Prepared prepared;

  /// Sets the grid, and tells whether the device allows it.
  bool cover(const Range& range) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::uint64_t items = range[axis];
      prepared.launch.grid[axis] = items <= 1 ? items : (items - 1) / items_in_block[axis] + 1;
      if (prepared.launch.grid[axis] > most_blocks[axis]) return false;
    }
    return true;
  }
};
constinit thread_local std::array<GeneralMemo, memo_count> general_memos{};

std::array<std::uint64_t, 7> key_of(const Launch& shape) {
  if (!shape.explicit_block)
    return {shape.range.x, shape.range.y, shape.range.z, shape.range.dimensions};
  return {shape.grid.x,  shape.grid.y,
          shape.grid.z,  std::max(shape.grid.dimensions, shape.block.dimensions),
          shape.block.x, shape.block.y,
          shape.block.z};
}

}  // namespace

FunctionState::FunctionState(std::shared_ptr<Resolver> resolver, const DefinitionPtr& definition,
                             Device device, std::shared_ptr<ModuleFamily> modules,
                             std::shared_ptr<const Parcel> parcel)
    : id_(++functions_made),
      resolver_(std::move(resolver)),
      device_(std::move(device)),
      state_(*Access::state(device_)),
      opaque_memory_(state_.backend().has(KTUNE_PLUGIN_OPAQUE_MEMORY)),
      modules_(std::move(modules)),
      program_(*resolver_, definition, Destination(device_.info()), Purpose::launch,
               {[this](Build& build) { load(build); }, {}, std::move(parcel)}),
      capturer_(Capturer::for_kernel(definition)) {
  link_parameters();
}

void FunctionState::load(Build& build) const {
  build.module = &modules_->load(build.obtained.binary->code);
  build.function = build.module->function(build.kernel->symbol);
  build.resources = build.module->resources(build.function);
  const auto compiled_size = state_.plugin().get_parameter_size;
  for (const Parameter& parameter : build.kernel->signature.parameters) {
    const auto index = static_cast<std::uint32_t>(build.types.size());
    const std::size_t size = parameter.kind == Kind::value && compiled_size != nullptr
                                 ? compiled_size(build.function, index)
                                 : 0;
    // Some binaries tell this only once they are loaded, and the compiler is right.
    const bool agree = size == 0 || size == parameter.type.size;
    build.types.push_back(agree ? parameter.type
                                : Type{Scalar::other, static_cast<std::uint32_t>(size)});
  }
}

void FunctionState::link_parameters() {
  const Rules& rules = definition().rules;
  const std::vector<Parameter>& parameters = program_.signature().parameters;
  const std::vector<int> listed = match_arguments(definition(), program_.signature());
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const ArgumentRule none;
    const ArgumentRule& rule = listed[i] < 0 ? none : rules.args[listed[i]];
    if (rule.value) {
      if (const auto size = rules.size_named_by(*rule.value)) size_sources_.push_back({i, *size});
    } else if (const auto size = std::ranges::find(rules.sizes, parameters[i].name);
               size != rules.sizes.end()) {
      size_sources_.push_back({i, static_cast<std::size_t>(size - rules.sizes.begin())});
    }
    const std::optional<Expression>& count = rule.local ? rule.local : rule.count;
    if (count && (rule.local || depends_on_configuration(definition(), *count))) {
      const Type element =
          type_named(definition().options.args[listed[i]].type).value_or(parameters[i].type);
      lengths_.push_back({i, &*count, element.size});
    }
  }
  if (lengths_.size() > Prepared::most_lengths || size_sources_.size() > max_named_sizes) {
    throw InputError(
        fmt::format("{}: at most {} arguments may have lengths that follow the configuration, and "
                    "{} tell sizes",
                    definition().place, Prepared::most_lengths, max_named_sizes));
  }
}

void FunctionState::check_count(Arguments arguments) const {
  if (arguments.size() != first().types.size()) [[unlikely]] {
    throw_wrong_count(definition(), program_.signature(), arguments.size());
  }
}

void FunctionState::read_sizes(Arguments arguments, Problem& problem) const {
  for (const SizeSource& source : size_sources_) {
    if (const auto size = integer_in(arguments[source.parameter]))
      problem.sizes[source.size] = *size;
  }
}

Problem FunctionState::problem_of(const Launch& shape) const {
  if (!shape.explicit_block) {
    const Rules& rules = definition().rules;
    if (shape.range.dimensions >= rules.range.size()) return {rules, shape.range};
    throw InputError(
        fmt::format("{}: its `range` has {} dimensions ({}), but it was given the range {}",
                    definition().label(), rules.range.size(), rules.range.front().place(),
                    to_string(shape.range)));
  }
  if (shape.block.x == 0 || shape.block.y == 0 || shape.block.z == 0) {
    throw InputError(fmt::format("{}: the block {} has no threads", definition().label(),
                                 to_string(shape.block)));
  }
  Range threads(shape.grid.x * shape.block.x, shape.grid.y * shape.block.y,
                shape.grid.z * shape.block.z);
  threads.dimensions = std::max(shape.grid.dimensions, shape.block.dimensions);
  Problem problem;
  problem.range = threads;
  return problem;
}

Pick FunctionState::pick(const Launch& shape, const Problem& problem) {
  const std::scoped_lock lock(mutex_);
  if (!shape.explicit_block) return program_.pick(problem);
  const Shape fixed{shape.grid, shape.block};
  return program_.pick_default(problem, &fixed);
}

Prepared FunctionState::prepare(const Pick& pick, const Problem& problem) const {
  Prepared prepared{pick.build, pick.config, to_launch(pick.shape)};
  if (pick.build->types.size() != first().types.size()) {
    throw InputError(fmt::format("{}: its number of parameters changes with the configuration",
                                 definition().label()));
  }
  if (lengths_.empty()) return prepared;
  const Bindings bindings(definition(), *pick.config, problem, pick.shape);
  for (std::size_t i = 0; i < lengths_.size(); ++i) {
    if (!bindings.can_evaluate(*lengths_[i].count)) continue;
    prepared.least_bytes[i] = bindings.count(*lengths_[i].count) * lengths_[i].element_bytes;
  }
  return prepared;
}

void FunctionState::generalize(const Pick& pick, const Problem& problem, const Prepared& prepared,
                               const Range& range, std::uint64_t version) const {
  if (!pick.for_any_range || !lengths_.empty()) return;
  GeneralMemo memo{.function = id_,
                   .records_version = version,
                   .dimensions = range.dimensions,
                   .prepared = prepared};
  const Bindings bindings(definition(), *pick.config, problem, pick.shape);
  const std::vector<Expression>& per_thread = definition().rules.per_thread;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::uint64_t each = axis < per_thread.size() ? bindings.count(per_thread[axis], 1) : 1;
    if (__builtin_mul_overflow(each, pick.shape.block[axis], &memo.items_in_block[axis])) return;
    memo.most_blocks[axis] = most_blocks(pick.shape.block, axis, program_.limits());
  }
  general_memos[id_ % memo_count] = memo;
}

void FunctionState::launch(const Launch& shape, Arguments arguments) {
  check_count(arguments);
  if (capturer_) [[unlikely]]
    capture(shape, problem_of(shape), nullptr, arguments);
  const std::uint64_t version = resolver_->store().records_version();
  GeneralMemo& general = general_memos[id_ % memo_count];
  if (general.function == id_ && general.records_version == version && !shape.explicit_block &&
      general.dimensions == shape.range.dimensions && general.cover(shape.range)) {
    return submit(general.prepared, shape, arguments, nullptr);
  }

  const std::array<std::uint64_t, 7> key = key_of(shape);
  const std::uint64_t mixed = (key[0] + 31 * key[1] + 961 * key[2]) * 0x9E3779B97F4A7C15;
  Memo& memo = memos[(id_ + (mixed >> 59)) % memo_count];
  bool known = memo.function == id_ && memo.records_version == version && memo.shape == key;
  std::array<std::int64_t, max_named_sizes> sizes{};
  for (std::size_t i = 0; i < size_sources_.size(); ++i) {
    sizes[i] = integer_in(arguments[size_sources_[i].parameter]).value_or(Problem::unknown);
    known = known && sizes[i] == memo.sizes[i];
  }
  if (!known) {
    Problem problem = problem_of(shape);
    read_sizes(arguments, problem);
    const bool may_tune = resolver_->settings().first_launch_time && !shape.explicit_block &&
                          !program_.follows_parcel();
    const bool settled =
        !may_tune ||
        first_launch_.consider(
            program_, problem.to_size(definition().rules), obstacle_to_tuning(shape, arguments),
            [&](const TuneOptions& options) { tune(options, shape, arguments); });
    const Pick picked = pick(shape, problem);
    memo = {settled ? id_ : 0, version, key, sizes, prepare(picked, problem)};
    if (!may_tune) generalize(picked, problem, memo.prepared, shape.range, version);
  }
  submit(memo.prepared, shape, arguments, nullptr);
}

std::shared_ptr<PlanState> FunctionState::plan(const Launch& shape, const Values& sizes) {
  auto plan = std::make_shared<PlanState>(PlanState{shape, problem_of(shape)});
  plan->problem.name(definition(), sizes);
  plan->pick = pick(shape, plan->problem);
  plan->prepared = prepare(plan->pick, plan->problem);
  plan->config = *plan->pick.config;
  for (std::size_t axis = 0; shape.explicit_block && axis < plan->pick.shape.block.dimensions;
       ++axis) {
    if (definition().rules.block.empty())
      plan->config[std::string(block_names[axis])] = shape.block[axis];
  }
  check_shared(plan->prepared, shape.shared_bytes);
  return plan;
}

void FunctionState::launch(const PlanState& plan, void* stream, Arguments arguments,
                           double* milliseconds) {
  const Launch request = plan.request.on(stream);
  check_count(arguments);
  if (capturer_) [[unlikely]]
    capture(plan.request, plan.problem, &plan.pick, arguments);
  Problem problem = plan.problem;
  read_sizes(arguments, problem);
  if (problem.sizes == plan.problem.sizes)
    return submit(plan.prepared, request, arguments, milliseconds);

  // The arguments tell sizes that the plan did not know, or others than it was made for.
  Pick again = plan.pick;
  const Shape* fixed = plan.request.explicit_block ? &plan.pick.shape : nullptr;
  const auto misfit =
      lay_out(definition(), *again.config, problem, program_.limits(), again.shape, fixed);
  if (misfit || again.shape.grid != plan.pick.shape.grid ||
      again.shape.block != plan.pick.shape.block ||
      again.shape.shared_bytes != plan.pick.shape.shared_bytes) {
    throw InputError(
        fmt::format("{}: the plan ({}) does not suit the size {}: {}. Pass the sizes to plan()",
                    definition().label(), to_string(plan.config),
                    to_string(problem.to_size(definition().rules)),
                    misfit ? misfit->explain(again.shape) : "its shape would differ"));
  }
  submit(prepare(again, problem), request, arguments, milliseconds);
}

void FunctionState::check_shared(const Prepared& prepared, std::uint64_t bytes) const {
  const Shape shape{.shared_bytes = bytes};
  const Resources shared_only{.shared_bytes = prepared.build->resources.shared_bytes};
  if (const auto misfit = check_fit(shape, {}, shared_only, program_.limits())) {
    throw InputError(
        fmt::format("{} cannot be launched: {}", definition().label(), misfit->explain(shape)));
  }
}

void FunctionState::submit(const Prepared& prepared, const Launch& shape, Arguments arguments,
                           double* milliseconds) const {
  const Build& build = *prepared.build;
  const std::size_t count = arguments.size();
  auto* pointers = static_cast<const void**>(alloca(count * sizeof(void*)));
  auto* sizes = static_cast<std::size_t*>(alloca(count * sizeof(std::size_t)));
  auto* converted = static_cast<std::uint64_t*>(alloca(count * sizeof(std::uint64_t)));
  const Parameter* parameters = build.kernel->signature.parameters.data();
  bool has_local_arrays = false;
  for (std::size_t i = 0; i < count; ++i) {
    const Argument& argument = arguments[i];
    const bool by_value = argument.kind == Kind::value;
    const bool exact =
        argument.kind == parameters[i].kind && argument.type == build.types[i] &&
        (argument.owner != nullptr ? *argument.owner == device_ : by_value || !opaque_memory_);
    pointers[i] = !exact
                      ? adapt_any_argument(definition(), build, i, argument, device_, converted[i])
                  : by_value ? argument.data
                             : static_cast<const void*>(&argument.data);
    sizes[i] = !by_value                      ? sizeof(void*)
               : pointers[i] == &converted[i] ? build.types[i].size
                                              : argument.type.size;
    if (argument.kind == Kind::local) {
      pointers[i] = nullptr;
      sizes[i] = argument.bytes;
      has_local_arrays = true;
    }
  }
  for (std::size_t n = 0; n < lengths_.size(); ++n) {
    const std::size_t i = lengths_[n].parameter;
    if (arguments[i].kind == Kind::local) {
      sizes[i] = std::max(sizes[i], prepared.least_bytes[n]);
    } else if (arguments[i].bytes < prepared.least_bytes[n] && arguments[i].data != nullptr) {
      throw InputError(
          fmt::format("{}: with {}, \"{}\" needs {} elements ({}), but has {}. Size it from plan()",
                      definition().label(), to_string(*prepared.config), parameters[i].name,
                      prepared.least_bytes[n] / lengths_[n].element_bytes,
                      lengths_[n].count->text(), arguments[i].bytes / lengths_[n].element_bytes));
    }
  }

  ktune_launch launch = prepared.launch;
  if (launch.grid[0] == 0 || launch.grid[1] == 0 || launch.grid[2] == 0) return;
  if (shape.shared_bytes > launch.shared_bytes) {
    check_shared(prepared, shape.shared_bytes);
    launch.shared_bytes = shape.shared_bytes;
  }
  launch.stream = shape.stream;
  launch.argument_count = static_cast<std::uint32_t>(count);
  launch.arguments = const_cast<void* const*>(pointers);
  launch.argument_sizes = sizes;
  if (has_local_arrays) {
    place_local_arrays(state_.plugin(), launch, converted);
    check_shared(prepared, launch.shared_bytes);
  }
  state_.backend().check_usable_after_fork();
  modules_->note_launch(build.module);
  ktune_error* error = milliseconds == nullptr
                           ? state_.plugin().launch(build.function, &launch)
                           : state_.plugin().time_launch(build.function, &launch, milliseconds);
  if (error != nullptr) [[unlikely]]
    raise(error, fmt::format("{} on {}", definition().label(), device_.id()));
}

}  // namespace ktune::detail
