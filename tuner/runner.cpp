#include "tuner/runner.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ktune::detail {
namespace {

using Status = Trial::Status;

constexpr std::size_t upload_bytes = std::size_t{4} << 20;
/// For a driver that compiles at a block's first launch.
constexpr Seconds first_launch_grace{15};

/// A tuned macro may change a buffer's vector width, but not what the arguments mean.
bool takes_same_arguments(const Signature& a, const Signature& b) {
  return std::ranges::equal(a.parameters, b.parameters, [](const Parameter& x, const Parameter& y) {
    return x.kind == y.kind && x.read_only == y.read_only &&
           (x.kind == Parameter::Kind::value ? x.type == y.type : x.type.scalar == y.type.scalar);
  });
}

}  // namespace

Runner::Runner(const Job& job, const DeviceInfo& device, Runnable reference, Seconds launch_limit,
               Seconds other_limit)
    : job_(job),
      device_(device),
      reference_(std::move(reference)),
      launch_limit_(launch_limit),
      other_limit_(other_limit) {
  start();
}

template <class Request>
Request::Reply Runner::call(const Request& request, Seconds limit) {
  try {
    return worker_->call(request, limit);
  } catch (const WorkerLost& lost) {
    worker_.reset();
    throw Rejection(lost.timed_out() ? Status::timeout : Status::crashed, lost.what());
  } catch (const PluginFailure& failure) {
    if (failure.code() != KTUNE_ERROR_FAULT) throw Rejection(Status::launch_error, failure.what());
    worker_.reset();  // Its context is lost.
    throw Rejection(Status::crashed, failure.what());
  }
}

void Runner::upload(bool expected, std::size_t index, std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += upload_bytes) {
    call(Upload{expected, static_cast<std::uint32_t>(index),
                std::string(bytes.substr(at, upload_bytes))},
         other_limit_);
  }
}

void Runner::start() {
  const std::string label = job_.definition->label();
  worker_ = std::make_unique<Worker>(&backend_named(device_.backend));
  try {
    OpenTrials open{device_.index};
    for (const std::string& storage : job_.storages) open.sizes.push_back(storage.size());
    call(open, other_limit_);
    for (std::size_t i = 0; i < job_.storages.size(); ++i) upload(false, i, job_.storages[i]);
    for (std::size_t i = 0; i < job_.arguments.size(); ++i) {
      if (const auto& expected = job_.arguments[i].expected) upload(true, i, *expected);
    }
  } catch (const Rejection& rejection) {
    throw TuningError(
        fmt::format("{}: a worker process needs its own context on {} and room for copies of the "
                    "buffers, and could not get them: {}",
                    label, device_.id, rejection.what()));
  }

  const std::string subject = fmt::format("{}: on {}, the default configuration ({})", label,
                                          device_.id, to_string(reference_.config));
  try {
    stage(reference_, true);
    launch(true);
    const Verdict verdict = call(Verify{true}, other_limit_);
    if (verdict.overran) throw Rejection(Status::wrong_result, verdict.wrong);
    if (!verdict.useless.empty()) {
      throw TuningError(fmt::format("{} gives results that cannot tell right from wrong: {}",
                                    subject, verdict.useless));
    }
  } catch (const Rejection& rejection) {
    throw TuningError(fmt::format(
        "{} is the reference, and it failed: {}{}", subject, rejection.what(),
        rejection.status == Status::crashed
            ? ". Are its buffers long enough? Pointers inside them are not valid in a worker"
            : ""));
  }
}

void Runner::stage(const Runnable& candidate, bool restore) {
  if (!worker_) start();
  const Signature& signature = candidate.kernel->signature;
  if (!takes_same_arguments(signature, reference_.kernel->signature)) {
    throw Rejection(Status::invalid,
                    "its parameters differ from those of the default configuration");
  }
  const Resources resources =
      call(Stage{candidate.obtained.binary->code, candidate.kernel->symbol, candidate.shape,
                 job_.bind(candidate), job_.variables, restore},
           other_limit_);
  if (const auto misfit = check_fit(candidate.shape, signature, resources, device_.limits)) {
    throw Rejection(Status::invalid, misfit->explain(candidate.shape));
  }
  const std::optional<Expression>& work = job_.definition->rules.work;
  if (!work) return;
  work_ =
      work->evaluate(Bindings(*job_.definition, candidate.config, job_.problem, candidate.shape))
          .real();
  if (!(work_ > 0))
    throw InputError(fmt::format("{}: `work` must be above 0, and is {}", work->place(), work_));
}

double Runner::launch(bool first) {
  const bool may_compile = first && device_.compiles_for_each_block;
  return call(TimeLaunch{}, may_compile ? launch_limit_ + first_launch_grace : launch_limit_) /
         work_;
}

void Runner::check(const Runnable& candidate) {
  stage(candidate, true);
  launch(true);
  const Verdict verdict = call(Verify{}, other_limit_);
  if (verdict.overran) worker_.reset();
  if (!verdict.wrong.empty()) throw Rejection(Status::wrong_result, verdict.wrong);
}

void Runner::select(const Runnable& candidate) {
  stage(candidate, !job_.variables.empty());
  launch(true);  // Warms up the code, and switches the cache configuration.
}

double Runner::sample() { return launch(false); }

}  // namespace ktune::detail
