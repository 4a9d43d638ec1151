#include "tuner/search/examiner.hpp"

#include <algorithm>
#include <cmath>

namespace ktune::detail {
namespace {

using Status = Trial::Status;

// A first pass only has to find the finalists, whose times are then taken with care.
constexpr std::size_t least_samples = 3;
constexpr std::size_t most_samples = 25;
constexpr Seconds sampling_time{0.03};
constexpr double clear_loss = 1.5;

constexpr std::size_t least_rounds = 7;
constexpr std::size_t most_rounds = 41;
constexpr Seconds final_time{0.5};
/// Launches this slow outlast any hiccup, so `least_samples` rounds are enough.
constexpr Seconds slow_final_time{5};

constexpr Seconds longest_quiet{2};
constexpr Seconds least_patience{20};

Runnable runnable(const Job& job, const Entrant& entrant) {
  const CompileQueue::Order& order = *entrant.order;
  if (order.failure) std::rethrow_exception(order.failure);
  const std::string entry = entry_with(*job.definition, order.macros);
  try {
    return {entrant.candidate, order.obtained,
            &order.obtained.binary->kernel(*job.definition, entry)};
  } catch (const InputError& error) {
    throw Rejection(Status::compile_error, error.what());
  }
}

}  // namespace

Examiner::Examiner(const Job& job, Rig& rig, const TuneOptions& options, Journal& journal,
                   const Entrant& default_entrant, std::optional<Runnable> oracle)
    : job_(job),
      rig_(rig),
      options_(options),
      journal_(journal),
      runner_(job, rig, options, runnable(job, default_entrant), std::move(oracle)),
      best_time_(INFINITY) {}

DeviceLock::Held Examiner::take_device() {
  if (Clock::now() - quiet_since_ > longest_quiet) rest();
  if (rig_.is_processor() && !quiet_) {
    quiet_.emplace(rig_.resolver().toolchain().processors(), Processors::alone);
    quiet_since_ = Clock::now();
  }
  const Seconds patience = std::max(least_patience, 2 * options_.timeout);
  return {rig_.lock(), options_.time > Seconds(0) ? std::min(patience, options_.time) : patience};
}

bool Examiner::attempt(Entrant& entrant, const std::function<void()>& step) {
  const auto reject = [&](Status status, const Error& error) {
    Trial& trial = entrant.row.trial;
    trial = {trial.config, status, std::nullopt, {}, error.what(), trial.compile_ms};
  };
  try {
    step();
    return true;
  } catch (const Rejection& rejection) {
    reject(rejection.status, rejection);
  } catch (const CompilerLost& lost) {
    reject(lost.timed_out() ? Status::timeout : Status::compile_error, lost);
  } catch (const CompileError& error) {
    reject(Status::compile_error, error);
  } catch (const Miss& miss) {
    reject(Status::compile_error, miss);
    return false;  // Another process may be allowed to compile it.
  }
  journal_.put(entrant.row);
  return false;
}

void Examiner::settle(Entrant& entrant, const Samples& samples, Status status) {
  if (samples.size() == 0)
    throw Rejection(Status::launch_error, "the device's timer gave no usable time");
  Trial& trial = entrant.row.trial;
  trial.status = status;
  trial.time_ms = samples.median();
  trial.samples = samples.all();
  note_time(samples.median());
  journal_.put(entrant.row);
}

void Examiner::copy_outcome(const Entrant& measured, Entrant& twin) {
  Trial& trial = twin.row.trial;
  const Trial& same = measured.trial();
  trial = {trial.config, same.status,      same.time_ms, same.samples,
           same.reason,  trial.compile_ms, true};
  journal_.put(twin.row);
}

void Examiner::examine(Entrant& entrant) {
  entrant.row.trial.compile_ms = std::exchange(entrant.order->compile_ms, 0);
  attempt(entrant, [&] { measure(entrant); });
  entrant.decided = true;
}

void Examiner::measure(Entrant& entrant) {
  const Runnable candidate = runnable(job_, entrant);
  entrant.row.code = hash_values(hash_bytes(candidate.obtained.binary->code),
                                 candidate.kernel->symbol, entrant.row.launch);
  if (const auto [twin, is_first] = by_code_.try_emplace(entrant.row.code, &entrant); !is_first)
    return copy_outcome(*twin->second, entrant);

  const DeviceLock::Held held = take_device();
  runner_.check(candidate);
  entrant.checked = true;
  Samples samples;
  const Clock::time_point start = Clock::now();
  for (std::size_t taken = 0; taken < most_samples && !samples.is_steady(); ++taken) {
    const Seconds spent = Clock::now() - start;
    if (samples.size() >= least_samples && spent > sampling_time) break;
    // One slow sample may be a hiccup, unless the launch is long enough to outlast any.
    const bool sure = samples.size() >= 2 || (samples.size() == 1 && spent > 3 * sampling_time);
    if (sure && samples.least() > clear_loss * best_time_)
      return settle(entrant, samples, Status::pruned);
    samples.add(runner_.sample());
  }
  settle(entrant, samples, Status::ok);
}

std::map<Entrant*, Samples> Examiner::time_in_turns(const std::vector<Entrant*>& finalists) {
  std::map<Entrant*, Samples> field;
  for (Entrant* entrant : finalists) {
    const DeviceLock::Held held = take_device();
    if (entrant->checked || attempt(*entrant, [&] { runner_.check(runnable(job_, *entrant)); }))
      field[entrant];
    entrant->checked = true;
  }
  const Seconds enough =
      options_.time > Seconds(0) ? std::min(final_time, options_.time / 10) : final_time;
  Seconds spent{0};
  for (std::size_t round = 0; round < most_rounds; ++round) {
    const bool steady =
        std::ranges::all_of(field, [](const auto& entry) { return entry.second.is_steady(); });
    if (round >= least_rounds ? steady || spent > enough
                              : round >= least_samples && spent > slow_final_time)
      break;
    const DeviceLock::Held held = take_device();
    const Clock::time_point start = Clock::now();
    for (auto entry = field.begin(); entry != field.end();) {
      const bool passed = attempt(*entry->first, [&] {
        runner_.select(runnable(job_, *entry->first));
        entry->second.add(runner_.sample());
      });
      entry = passed ? std::next(entry) : field.erase(entry);
    }
    spent += Clock::now() - start;
  }
  best_time_ = INFINITY;
  std::erase_if(field, [&](const auto& entry) {
    return !attempt(*entry.first, [&] { settle(*entry.first, entry.second, Status::ok); });
  });
  return field;
}

}  // namespace ktune::detail
