#include "tuner/trial/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/work/source/language.hpp"
#include "core/work/space/modes.hpp"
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
/// The same beside an application, whose work empties the caches between any two launches.
constexpr double shared_self_warming_ms = 1;

bool is_one_integer(const Type& type) {
  return is_integer(type.scalar) && type.size == size_of(type.scalar);
}

/// A tuned macro may change a buffer's vector width or an index's type, but not what the arguments
/// mean. A reference may take a buffer in place of its descriptor.
bool takes_same_arguments(const Signature& signature, const JobKernel& kernel, bool is_reference) {
  const std::vector<FlatParameter> own = flat_parameters(signature);
  std::vector<FlatParameter> usual = flat_parameters(*kernel.signature);
  for (std::size_t i = 0; is_reference && i < std::min(own.size(), usual.size()); ++i) {
    if (!kernel.parameters[i].has_recipe || own[i].describes != FlatParameter::Describes::nothing)
      continue;
    usual[i].describes = FlatParameter::Describes::nothing;
    usual[i].type = kernel.parameters[i].type;
  }
  return std::ranges::equal(own, usual, [](const FlatParameter& x, const FlatParameter& y) {
    const bool is_field = x.place.holder >= 0 || y.place.holder >= 0;
    if (x.kind != y.kind || x.describes != y.describes || (is_field && x.place != y.place))
      return false;
    if (x.kind != Parameter::Kind::value) return x.type.scalar == y.type.scalar;
    return x.type == y.type || (!is_field && is_one_integer(x.type) && is_one_integer(y.type));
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
std::map<std::string, Check> written_variables_of(const Job& job, const RunnableConfig& reference,
                                                  const RunnableConfig& own) {
  std::map<std::string, Check> checks;
  const auto add = [&](const JobKernel& kernel, const Signature& signature, bool is_result) {
    const std::vector<ArgumentOptions>& options = kernel.definition->options.variables;
    for (const DeviceVariable& variable : signature.variables) {
      if (variable.is_constant || !variable.is_written) continue;
      const std::vector<Leaf> leaves = leaves_of(signature, variable.layout);
      Check check{.scalar = common_scalar(leaves), .in_place = true};
      const auto listed = std::ranges::find(options, variable.name, &ArgumentOptions::name);
      if (listed != options.end())
        check = {check.scalar, listed->compare, listed->rtol, listed->atol, true};
      // Each module has addresses of its own. What the reference does without is scratch space.
      if (!is_result || std::ranges::any_of(leaves, &Leaf::is_pointer))
        check.compare = Compare::none;
      checks.emplace(kernel.variable_prefix + variable.name, check);
    }
  };
  for (const ReadyBinary& binary : reference.binaries)
    add(job.kernels[binary.kernel], binary.compiled->signature, true);
  for (const ReadyBinary& binary : own.binaries)
    add(job.kernels[binary.kernel], binary.compiled->signature, false);
  for (const JobKernel& kernel : job.kernels) add(kernel, *kernel.signature, false);
  return checks;
}

StagedBinary staged_binary(const JobKernel& kernel, const ReadyBinary& binary) {
  StagedBinary staged{binary.obtained.binary->code, binary.compiled->symbol,
                      kernel.variable_prefix};
  for (const DeviceVariable& variable : binary.compiled->signature.variables) {
    if (!variable.is_constant) staged.variables[variable.name] = variable.is_written;
  }
  return staged;
}

}  // namespace

TrialRunner::TrialRunner(const Job& job, TuningDevice& tuning_device, const TuneOptions& options,
                         RunnableConfig default_config,
                         std::optional<RunnableConfig> reference_kernel)
    : job_(job),
      device_(tuning_device),
      options_(options),
      default_(std::move(default_config)),
      reference_kernel_(std::move(reference_kernel)),
      written_variables_(
          written_variables_of(job, reference_kernel_ ? *reference_kernel_ : default_, default_)),
      compares_on_device_(options.mode != Mode::in_place &&
                          is_worth_comparing_on_device(job, tuning_device.info())) {
  if (compares_on_device_) tuning_device.comparator();
  if (reference_kernel_ &&
      !takes_same_arguments(reference_kernel_->signature(job_), job.kernels.front(), true)) {
    throw InputError(fmt::format("{}: its reference {} must take the same arguments",
                                 job.definition->label(), reference_kernel_->signature(job_).name));
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
TrialRunner::~TrialRunner() {
  if (worker_ && worker_->ready()) device_.give_back(std::move(worker_));
}

template <class Request>
Request::Reply TrialRunner::call(const Request& request, std::optional<Seconds> limit) {
  try {
    if constexpr (!std::is_same_v<Request, OpenTrials>) {
      if (executor_) return executor_->serve(request);
    }
    return worker_->call(request, limit.value_or(device_.time_limit()));
  } catch (const WorkerLost& lost) {
    worker_.reset();
    throw Rejection(lost.timed_out() ? Status::timeout : Status::crashed, lost.what());
  } catch (const PluginFailure& failure) {
    if (failure.code() != KTUNE_ERROR_FAULT) throw Rejection(Status::launch_error, failure.what());
    if (executor_) {
      throw DeviceError(fmt::format(
          "{}: a configuration faulted in this process's context, which only tuning in a "
          "worker survives: {}",
          job_.definition->label(), failure.what()));
    }
    worker_.reset();  // Its context is lost.
    throw Rejection(Status::crashed, failure.what());
  }
}

void TrialRunner::upload(bool expected, std::size_t index, std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += message_bytes)
    call(Upload{expected, static_cast<std::uint32_t>(index),
                std::string(bytes.substr(at, message_bytes))});
}

void TrialRunner::open() {
  std::vector<std::uint64_t> sizes;
  std::vector<void*> borrowed;
  for (std::size_t i = 0; i < job_.storages.size(); ++i) {
    sizes.push_back(options_.mode == Mode::in_place ? job_.origins.at(i).second
                                                    : job_.storages[i].size());
    if (options_.mode == Mode::in_place) borrowed.push_back(job_.origins[i].first);
  }
  if (const std::optional<Device>& here = device_.here(); here && options_.mode != Mode::worker) {
    executor_.emplace(*here, sizes, borrowed);
  } else {
    worker_ = device_.take_worker();
    call(OpenTrials{device_.info(), sizes});
  }
  for (std::size_t i = 0; i < sizes.size(); ++i)
    upload(false, i, std::string_view(job_.storages[i]).substr(0, sizes[i]));
  for (std::size_t i = 0; i < job_.arguments.size(); ++i) {
    if (const auto& expected = job_.arguments[i].expected) upload(true, i, *expected);
  }
  if (!job_.links.empty()) call(Link{job_.links});
}

void TrialRunner::start() {
  if (worker_ || executor_) return;
  has_reference_ = false;
  try {
    open();
  } catch (const Error& error) {
    worker_.reset();
    const bool here = options_.mode != Mode::worker;
    throw TuningError(fmt::format(
        "{}: tuning needs {}room for copies of the buffers on {}, and could not get that: {}{}",
        job_.definition->label(), here ? "" : "a context for a worker process and ",
        device_.info().id, error.what(),
        !device_.here() ? ""
        : here          ? ". Set the search's `mode` to in_place"
                        : ". Set the search's `mode` to in_process or in_place"));
  }
}

void TrialRunner::fit_to_residence(const ReadyBinary& binary, Shape& shape) {
  if (!needs_residence(shape)) return;
  start();
  Shape asked = shape;
  asked.shared_bytes = std::max(asked.shared_bytes, asked.leeway.shared_bytes);
  if (asked.cache_config == KTUNE_CACHE_PREFER_NONE) asked.cache_config = job_.cache_config;
  const std::uint64_t resident =
      call(CountResident{binary.obtained.binary->code, binary.compiled->symbol, asked});
  if (const auto misfit = fit_to_device(resident, shape))
    throw Rejection(Status::invalid, misfit->explain(shape));
}

JobRun TrialRunner::prepare(const RunnableConfig& runnable, RunSetting setting) {
  setting.settle = [&](JobLaunch& launch) {
    runnable.settle(job_, launch, device_.info().limits);
    fit_to_residence(runnable.binary_for(job_, launch), launch.shape);
  };
  // A reference kernel takes the arguments of the default configuration.
  ShapedConfig shaped = runnable;
  shaped.config.insert(default_.config.begin(), default_.config.end());
  try {
    return job_.run_of(shaped, setting);
  } catch (const InputError& error) {
    throw Rejection(Status::invalid, error.what());
  }
}

void TrialRunner::run_reference() {
  start();
  if (std::exchange(has_reference_, true)) return;
  const std::string subject =
      fmt::format("{}: on {}, {}", job_.definition->label(), device_.info().id,
                  reference_kernel_
                      ? "the kernel " + reference_kernel_->signature(job_).name
                      : fmt::format("the default configuration ({})", to_string(default_.config)));
  try {
    const RunnableConfig& reference = reference_kernel_ ? *reference_kernel_ : default_;
    JobRun run = prepare(default_);
    check_room(run);
    // An oracle has a shape of its own, and the default's arguments.
    if (reference_kernel_)
      fit_to_residence(reference.binaries.front(), run.launches.front().shape = reference.shape);
    stage(reference, run, true);
    if (reference_kernel_ || !options_.check) {
      launch_first(options_.timeout);
      // A check of the caller's own may count on what the outputs held.
      CheckOutcome outcome = call(Verify{true, !options_.check});
      if (outcome.again) {
        stage(reference, run, true);
        launch_first(options_.timeout);
        outcome = call(Verify{true});
      }
      if (outcome.overran) throw Rejection(Status::wrong_result, outcome.wrong);
      if (!outcome.useless.empty() && !options_.check)
        throw UselessResults(fmt::format(
            "{} gives results that cannot tell right from wrong: {}",
            job_.has_expected_results() ? job_.definition->label() + ": the `reference` or `expect`"
                                        : subject,
            outcome.useless));
    }
    if (compares_on_device_ && !device_.comparator().get().code.empty())
      call(UseComparator{device_.comparator().get()});
  } catch (const Rejection& rejection) {
    worker_.reset();
    throw UnsuitableData(fmt::format(
        "{} is the reference, and it failed: {}{}", subject, rejection.what(),
        rejection.status != Status::crashed ? ""
                                            : ". Are its buffers long enough? An address that it "
                                              "is given as an integer is not followed"));
  }
}

void TrialRunner::convert_arguments(const ReadyBinary& binary, JobLaunch& launch) const {
  const Signature& own = binary.compiled->signature;
  const JobKernel& kernel = job_.kernels[launch.binary.kernel];
  const Signature& usual = *kernel.signature;
  const bool is_reference =
      reference_kernel_ && own.name == reference_kernel_->signature(job_).name;
  if (!takes_same_arguments(own, kernel, is_reference))
    throw Rejection(Status::invalid,
                    "its parameters differ from those of the default configuration");
  if (is_reference) {
    const std::vector<FlatParameter> taken = flat_parameters(own);
    for (std::size_t i = 0; i < taken.size(); ++i) {
      if (taken[i].describes == FlatParameter::Describes::nothing)
        launch.arguments[i].descriptor.reset();
    }
  }
  for (std::size_t i = 0; i < own.parameters.size(); ++i) {
    BoundArgument& argument = launch.arguments[i];
    const Scalar given = usual.parameters[i].type.scalar;
    const Scalar taken = own.parameters[i].type.scalar;
    try {
      if (argument.kind == Parameter::Kind::value && given != taken)
        argument.value = to_bytes(from_bytes(argument.value, given), taken);
    } catch (const InputError& error) {
      throw Rejection(Status::invalid, fmt::format("{}: {}", argument.name, error.what()));
    }
  }
}

void TrialRunner::check_room(const JobRun& run) const {
  for (const JobLaunch& launch : run.launches) {
    for (const BoundArgument& argument : launch.arguments) {
      if (argument.storage < 0) continue;
      const std::uint64_t end =
          argument.offset +
          std::max(argument.bytes,
                   argument.descriptor ? argument.lead + argument.descriptor->bytes() : 0);
      if (options_.mode == Mode::in_place && end > job_.origins[argument.storage].second)
        throw Rejection(
            Status::invalid,
            fmt::format("it needs a longer {} than it was given in place", argument.name));
      // The buffers were made before its own __cluster_dims__ was known, or are the caller's.
      if (end > job_.storages[argument.storage].size())
        throw Rejection(Status::invalid, fmt::format("it needs a longer {}", argument.name));
    }
  }
}

void TrialRunner::stage(const RunnableConfig& runnable, JobRun run, bool restore,
                        const std::optional<ProbeSetting>& probe) {
  Stage request{.arguments = std::move(run.arguments),
                .variables = job_.variables,
                .restore = restore,
                .written_variables = written_variables_,
                .probe = probe};
  if (restore && !probe) request.expected_variables = job_.expected_variables;
  if (reference_kernel_) {
    const std::vector<FlatParameter> others = flat_parameters(reference_kernel_->signature(job_));
    for (std::size_t i = 0; i < others.size(); ++i) request.arguments[i].uses |= others[i].uses;
  }
  std::set<std::string> varied;
  for (const ReadyBinary& binary : runnable.binaries)
    request.binaries.push_back(staged_binary(job_.kernels[binary.kernel], binary));
  for (const JobKernel& kernel : job_.kernels) {
    if (probe)
      vary_for_probe(request.variables, kernel.variable_prefix, *kernel.signature, probe->data,
                     varied);
  }
  for (JobLaunch& launch : run.launches) {
    const ReadyBinary& binary = runnable.binary_for(job_, launch);
    convert_arguments(binary, launch);
    if (launch.shape.cache_config == KTUNE_CACHE_PREFER_NONE)
      launch.shape.cache_config = job_.cache_config;
    request.launches.push_back({static_cast<std::uint32_t>(&binary - runnable.binaries.data()),
                                launch.shape, std::move(launch.arguments)});
  }
  const std::vector<Resources> resources = call(request);
  for (const StagedLaunch& launch : request.launches) {
    if (const auto misfit =
            check_fit(launch.shape, runnable.binaries[launch.binary].compiled->signature,
                      resources[launch.binary], device_.info().limits))
      throw Rejection(Status::invalid, misfit->explain(launch.shape));
  }
}

void TrialRunner::launch_first(Seconds limit) {
  const Seconds grace = device_.info().compiles_for_each_block ? first_launch_grace : Seconds(0);
  const Timing timing = call(TimeLaunch{}, limit + grace);
  latest_ms_ = timing.milliseconds;
  metrics_ = timing.metrics;
  metrics_.throttled.reset();  // This launch is no sample.
  warm_ = latest_ms_ > (device_.shared() == nullptr ? self_warming_ms : shared_self_warming_ms);
  has_sample_ = false;
}

void TrialRunner::note_amounts(const RunnableConfig& runnable, const JobRun& run) {
  work_ = job_.work(runnable);
  traffic_ = traffic_of(job_, runnable, run);
}

void TrialRunner::ask_callback(const RunnableConfig& runnable,
                               const std::vector<BoundArgument>& arguments) {
  std::vector<std::string> contents(arguments.size());
  Outputs outputs{runnable.config};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const BoundArgument& argument = arguments[i];
    if (!argument.is_output() || job_.arguments[i].is_workspace) continue;
    // Even a short one must be on the heap, which aligns it for any element type.
    contents[i].reserve(std::max<std::size_t>(argument.bytes, 2 * sizeof(std::string)));
    for (std::uint64_t at = argument.lead; at < argument.bytes; at += message_bytes)
      contents[i] += call(Fetch{argument.storage, argument.offset + at,
                                std::min(message_bytes, argument.bytes - at)});
    outputs.buffers[argument.name] = std::as_bytes(std::span(contents[i]));
  }
  if (!options_.check(outputs))
    throw Rejection(Status::wrong_result, "the caller's check refused its results");
}

void TrialRunner::check(const RunnableConfig& runnable) {
  run_reference();
  const JobRun run = prepare(runnable);
  check_room(run);
  note_amounts(runnable, run);
  stage(runnable, run, true);
  launch_first(options_.timeout);
  const CheckOutcome outcome = call(Verify{});
  if (outcome.overran) worker_.reset();
  if (!outcome.wrong.empty())
    throw Rejection(Status::wrong_result, outcome.wrong, outcome.mismatch);
  if (options_.check) ask_callback(runnable, run.arguments);
}

void TrialRunner::select(const RunnableConfig& runnable) {
  run_reference();
  JobRun run = prepare(runnable);
  note_amounts(runnable, run);
  stage(runnable, std::move(run), false);
  launch_first(options_.timeout);  // Switches the code and the cache configuration.
  // A step's first launch is timed by the host.
  has_sample_ = device_.shared() != nullptr && warm_ && job_.step == nullptr;
  warm_ = true;
}

CheckOutcome TrialRunner::probe(const RunnableConfig& runnable, JobRun run,
                                const ProbeSetting& setting, bool as_reference, Seconds limit) {
  start();
  stage(runnable, std::move(run), true, setting);
  launch_first(std::min(limit, options_.timeout));
  CheckOutcome outcome = call(Verify{as_reference});
  if (outcome.overran) worker_.reset();
  return outcome;
}

bool TrialRunner::compares_anything() const {
  const auto is_compared = [](const Check& check) { return check.compare != Compare::none; };
  return std::ranges::any_of(job_.arguments,
                             [&](const JobArgument& argument) {
                               return argument.is_output() && argument.has(Parameter::writes) &&
                                      is_compared(argument.check);
                             }) ||
         std::ranges::any_of(written_variables_,
                             [&](const auto& variable) { return is_compared(variable.second); });
}

double TrialRunner::sample() {
  if (std::exchange(has_sample_, false)) return latest_ms_ / work_;
  const bool one_at_a_time =
      options_.flush_l2 || std::ranges::any_of(job_.arguments, &JobArgument::reset_each_launch);
  const auto launch = [&] {
    const double repeats = one_at_a_time || !(latest_ms_ > 0)
                               ? 1
                               : std::clamp(shortest_sample_ms / latest_ms_, 1.0, most_repeats);
    const Timing timing =
        call(TimeLaunch{static_cast<std::uint32_t>(repeats), options_.flush_l2}, options_.timeout);
    latest_ms_ = timing.milliseconds;
    return timing;
  };
  if (!std::exchange(warm_, true)) launch();
  const Timing timing = launch();
  // Unknown is less than false, and that is less than true.
  metrics_.throttled = std::max(metrics_.throttled, timing.metrics.throttled);
  peak_gbps_ = timing.peak_gbps;
  return latest_ms_ / work_;
}

Metrics TrialRunner::metrics(const Samples& samples, const Metrics& earlier) const {
  Metrics metrics = metrics_;
  metrics.throttled = std::max(metrics.throttled, earlier.throttled);
  if (traffic_ && samples.size() != 0) {
    add_bandwidth(*traffic_, samples.median() * work_,
                  {peak_gbps_, device_.info().l2_bytes, options_.flush_l2}, metrics);
  }
  return metrics;
}

}  // namespace ktune::detail
