#include "tuner/trial/runner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/work/source/language.hpp"
#include "tuner/elements.hpp"

namespace ktune::detail {
namespace {

using Status = Trial::Status;
using Mode = TuneOptions::Mode;

constexpr std::size_t message_bytes = std::size_t{1} << 20;
/// For a driver that compiles at a block's first launch.
constexpr Seconds first_launch_grace{15};
/// Shorter launches are timed several in a row, which the device's timer resolves better.
constexpr double shortest_sample_ms = 0.2;
constexpr double most_repeats = 32;
/// After a launch this long, the next gains nothing from another to warm up.
constexpr double self_warming_ms = 20;

bool is_one_integer(const Type& type) {
  return is_integer(type.scalar) && type.size == size_of(type.scalar);
}

/// A tuned macro may change a buffer's vector width or an index's type, but not what the arguments
/// mean.
bool takes_same_arguments(const Signature& a, const Signature& b) {
  return std::ranges::equal(a.parameters, b.parameters, [](const Parameter& x, const Parameter& y) {
    if (x.kind != y.kind) return false;
    if (x.kind != Parameter::Kind::value) return x.type.scalar == y.type.scalar;
    return x.type == y.type || (is_one_integer(x.type) && is_one_integer(y.type));
  });
}

/// Reading back a small result is quicker than compiling a kernel, and the copies need room.
bool is_worth_comparing_on_device(const Job& job, const DeviceInfo& device) {
  constexpr std::uint64_t least = std::uint64_t{256} << 10;
  std::uint64_t outputs = 0;
  std::uint64_t all = 0;
  for (const JobArgument& argument : job.arguments) {
    if (argument.storage < 0) continue;
    all += job.storages[argument.storage].size();
    if (!argument.read_only) outputs += job.storages[argument.storage].size();
  }
  return outputs >= least && all + 2 * outputs < device.memory_bytes / 2;
}

/// How the variables that the reference may write are checked.
std::map<std::string, Check> written_variables_of(const Signature& reference, const Signature& own,
                                                  const KernelOptions& options) {
  std::map<std::string, Check> checks;
  for (const Signature* signature : {&reference, &own}) {
    for (const DeviceVariable& variable : signature->variables) {
      if (variable.is_constant || !variable.is_written) continue;
      const std::vector<Leaf> leaves = leaves_of(*signature, variable.layout);
      Check check{.scalar = common_scalar(leaves), .in_place = true};
      const auto listed =
          std::ranges::find(options.variables, variable.name, &ArgumentOptions::name);
      if (listed != options.variables.end())
        check = {check.scalar, listed->compare, listed->rtol, listed->atol, true};
      // Each module has addresses of its own. What the reference does without is scratch space.
      if (signature != &reference || std::ranges::any_of(leaves, &Leaf::is_pointer))
        check.compare = Compare::none;
      checks.emplace(variable.name, check);
    }
  }
  return checks;
}

}  // namespace

Runner::Runner(const Job& job, Rig& rig, const TuneOptions& options, Runnable default_candidate,
               std::optional<Runnable> oracle)
    : job_(job),
      rig_(rig),
      options_(options),
      default_(std::move(default_candidate)),
      oracle_(std::move(oracle)),
      written_variables_(written_variables_of((oracle_ ? *oracle_ : default_).kernel->signature,
                                              default_.kernel->signature, job.definition->options)),
      compares_on_device_(options.mode != Mode::in_place &&
                          is_worth_comparing_on_device(job, rig.device())) {
  if (compares_on_device_) rig.comparator();
  if (oracle_ && !takes_same_arguments(oracle_->kernel->signature, default_.kernel->signature)) {
    throw InputError(fmt::format("{}: its reference {} must take the same arguments",
                                 job.definition->label(), oracle_->kernel->signature.name));
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
Runner::~Runner() {
  if (worker_ && worker_->ready()) rig_.give_back(std::move(worker_));
}

template <class Request>
Request::Reply Runner::call(const Request& request, std::optional<Seconds> limit) {
  try {
    if constexpr (!std::is_same_v<Request, OpenTrials>) {
      if (workbench_) return workbench_->serve(request);
    }
    return worker_->call(request, limit.value_or(rig_.resolver().settings().compile_timeout));
  } catch (const WorkerLost& lost) {
    worker_.reset();
    throw Rejection(lost.timed_out() ? Status::timeout : Status::crashed, lost.what());
  } catch (const PluginFailure& failure) {
    if (failure.code() != KTUNE_ERROR_FAULT) throw Rejection(Status::launch_error, failure.what());
    if (workbench_) {
      throw DeviceError(
          fmt::format("{}: a candidate faulted in this process's context, which only tuning in a "
                      "worker survives: {}",
                      job_.definition->label(), failure.what()));
    }
    worker_.reset();  // Its context is lost.
    throw Rejection(Status::crashed, failure.what());
  }
}

void Runner::upload(bool expected, std::size_t index, std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += message_bytes)
    call(Upload{expected, static_cast<std::uint32_t>(index),
                std::string(bytes.substr(at, message_bytes))});
}

void Runner::open() {
  std::vector<std::uint64_t> sizes;
  std::vector<void*> borrowed;
  for (std::size_t i = 0; i < job_.storages.size(); ++i) {
    sizes.push_back(options_.mode == Mode::in_place ? job_.origins.at(i).second
                                                    : job_.storages[i].size());
    if (options_.mode == Mode::in_place) borrowed.push_back(job_.origins[i].first);
  }
  if (const std::optional<Device>& here = rig_.here(); here && options_.mode != Mode::worker) {
    workbench_.emplace(*here, sizes, borrowed);
  } else {
    worker_ = rig_.take_worker();
    call(OpenTrials{rig_.device(), sizes});
  }
  for (std::size_t i = 0; i < sizes.size(); ++i)
    upload(false, i, std::string_view(job_.storages[i]).substr(0, sizes[i]));
  for (std::size_t i = 0; i < job_.arguments.size(); ++i) {
    if (const auto& expected = job_.arguments[i].expected) upload(true, i, *expected);
  }
}

void Runner::start() {
  if (worker_ || workbench_) return;
  has_reference_ = false;
  try {
    open();
  } catch (const Error& error) {
    worker_.reset();
    const bool here = options_.mode != Mode::worker;
    throw TuningError(fmt::format(
        "{}: tuning needs {}room for copies of the buffers on {}, and could not get that: {}{}",
        job_.definition->label(), here ? "" : "a context for a worker process and ",
        rig_.device().id, error.what(),
        !rig_.here() ? ""
        : here       ? ". Set the search's `mode` to in_place"
                     : ". Set the search's `mode` to in_process or in_place"));
  }
}

void Runner::run_reference() {
  start();
  if (std::exchange(has_reference_, true)) return;
  const Runnable& reference = oracle_ ? *oracle_ : default_;
  const std::string subject = fmt::format(
      "{}: on {}, {}", job_.definition->label(), rig_.device().id,
      oracle_ ? "the kernel " + oracle_->kernel->signature.name
              : fmt::format("the default configuration ({})", to_string(default_.config)));
  try {
    // An oracle has a shape of its own, and the default's arguments.
    const std::vector<BoundArgument> arguments =
        arguments_for({{default_.config, default_.shape}, {}, reference.kernel});
    stage(reference, arguments, true);
    if (oracle_ || !options_.check) {
      launch_first(options_.timeout);
      // A check of the caller's own may count on what the outputs held.
      Verdict verdict = call(Verify{true, !options_.check});
      if (verdict.again) {
        stage(reference, arguments, true);
        launch_first(options_.timeout);
        verdict = call(Verify{true});
      }
      if (verdict.overran) throw Rejection(Status::wrong_result, verdict.wrong);
      if (!verdict.useless.empty() && !options_.check)
        throw UnsuitableData(fmt::format("{} gives results that cannot tell right from wrong: {}",
                                         subject, verdict.useless));
    }
    if (compares_on_device_ && !rig_.comparator().get().code.empty())
      call(UseComparator{rig_.comparator().get()});
  } catch (const Rejection& rejection) {
    worker_.reset();
    throw UnsuitableData(fmt::format("{} is the reference, and it failed: {}{}", subject,
                                     rejection.what(),
                                     rejection.status != Status::crashed ? ""
                                     : rig_.here() ? ". Are its buffers long enough? If they hold "
                                                     "pointers, set the search's `mode` to in_place"
                                                   : ". Are its buffers long enough?"));
  }
}

std::vector<BoundArgument> Runner::arguments_for(const Runnable& candidate,
                                                 std::vector<BoundArgument> arguments) const {
  const Signature& signature = candidate.kernel->signature;
  if (!takes_same_arguments(signature, default_.kernel->signature))
    throw Rejection(Status::invalid,
                    "its parameters differ from those of the default configuration");
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    BoundArgument& argument = arguments[i];
    const Scalar given = job_.arguments[i].type.scalar;
    const Scalar taken = signature.parameters[i].type.scalar;
    try {
      if (argument.kind == Parameter::Kind::value && given != taken)
        argument.value = to_bytes(from_bytes(argument.value, given), taken);
    } catch (const InputError& error) {
      throw Rejection(Status::invalid, fmt::format("{}: {}", argument.name, error.what()));
    }
    if (oracle_) argument.uses |= oracle_->kernel->signature.parameters[i].uses;
  }
  return arguments;
}

std::vector<BoundArgument> Runner::arguments_for(const Runnable& candidate) const {
  std::vector<BoundArgument> arguments = arguments_for(candidate, job_.bind(candidate));
  for (const BoundArgument& argument : arguments) {
    if (options_.mode == Mode::in_place && argument.storage >= 0 &&
        argument.offset + argument.bytes > job_.origins[argument.storage].second)
      throw Rejection(
          Status::invalid,
          fmt::format("it needs a longer {} than it was given in place", argument.name));
  }
  return arguments;
}

void Runner::stage(const Runnable& candidate, std::vector<BoundArgument> arguments, bool restore,
                   const std::optional<ProbeSetting>& probe) {
  Shape shape = candidate.shape;
  if (shape.cache_config == KTUNE_CACHE_PREFER_NONE) shape.cache_config = job_.cache_config;
  const Resources resources = call(
      Stage{candidate.obtained.binary->code, candidate.kernel->symbol, shape, std::move(arguments),
            probe ? vary_for_probe(job_.variables, default_.kernel->signature, probe->data)
                  : job_.variables,
            restore, written_variables_, probe});
  if (const auto misfit =
          check_fit(shape, candidate.kernel->signature, resources, rig_.device().limits))
    throw Rejection(Status::invalid, misfit->explain(shape));
}

void Runner::launch_first(Seconds limit) {
  const Seconds grace = rig_.device().compiles_for_each_block ? first_launch_grace : Seconds(0);
  latest_ms_ = call(TimeLaunch{}, limit + grace);
  warm_ = latest_ms_ > self_warming_ms;
}

void Runner::ask_callback(const Runnable& candidate, const std::vector<BoundArgument>& arguments) {
  std::vector<std::string> contents(arguments.size());
  Outputs outputs{candidate.config};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const BoundArgument& argument = arguments[i];
    if (argument.storage < 0 || argument.read_only) continue;
    // Even a short one must be on the heap, which aligns it for any element type.
    contents[i].reserve(std::max<std::size_t>(argument.bytes, 2 * sizeof(std::string)));
    for (std::uint64_t at = 0; at < argument.bytes; at += message_bytes)
      contents[i] += call(Fetch{argument.storage, argument.offset + at,
                                std::min(message_bytes, argument.bytes - at)});
    outputs.buffers[argument.name] = std::as_bytes(std::span(contents[i]));
  }
  if (!options_.check(outputs))
    throw Rejection(Status::wrong_result, "the caller's check refused its results");
}

void Runner::check(const Runnable& candidate) {
  run_reference();
  const std::vector<BoundArgument> arguments = arguments_for(candidate);
  work_ = job_.work(candidate);
  stage(candidate, arguments, true);
  launch_first(options_.timeout);
  const Verdict verdict = call(Verify{});
  if (verdict.overran) worker_.reset();
  if (!verdict.wrong.empty()) throw Rejection(Status::wrong_result, verdict.wrong, verdict.dissent);
  if (options_.check) ask_callback(candidate, arguments);
}

void Runner::select(const Runnable& candidate) {
  run_reference();
  work_ = job_.work(candidate);
  stage(candidate, arguments_for(candidate), false);
  launch_first(options_.timeout);  // Switches the code and the cache configuration.
  warm_ = true;
}

Verdict Runner::probe(const Runnable& candidate, std::vector<BoundArgument> arguments,
                      const ProbeSetting& setting, bool as_reference, Seconds limit) {
  start();
  stage(candidate, arguments_for(candidate, std::move(arguments)), true, setting);
  launch_first(std::min(limit, options_.timeout));
  Verdict verdict = call(Verify{as_reference});
  if (verdict.overran) worker_.reset();
  return verdict;
}

bool Runner::compares_anything() const {
  const auto is_compared = [](const Check& check) { return check.compare != Compare::none; };
  return std::ranges::any_of(job_.arguments,
                             [&](const JobArgument& argument) {
                               return argument.is_output() && argument.has(Parameter::writes) &&
                                      is_compared(argument.check);
                             }) ||
         std::ranges::any_of(written_variables_,
                             [&](const auto& variable) { return is_compared(variable.second); });
}

double Runner::sample() {
  const bool one_at_a_time =
      options_.flush_l2 || std::ranges::any_of(job_.arguments, &JobArgument::reset_each_launch);
  const auto launch = [&] {
    const double repeats = one_at_a_time || !(latest_ms_ > 0)
                               ? 1
                               : std::clamp(shortest_sample_ms / latest_ms_, 1.0, most_repeats);
    latest_ms_ =
        call(TimeLaunch{static_cast<std::uint32_t>(repeats), options_.flush_l2}, options_.timeout);
  };
  if (!std::exchange(warm_, true)) launch();
  launch();
  return latest_ms_ / work_;
}

}  // namespace ktune::detail
