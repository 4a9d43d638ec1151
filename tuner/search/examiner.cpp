#include "tuner/search/examiner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/log.hpp"

namespace ktune::detail {
namespace {

using Status = Trial::Status;

constexpr std::size_t least_rounds = 7;
constexpr std::size_t most_rounds = 41;
constexpr Seconds final_time{0.5};
/// Launches this slow outlast any hiccup, so a few rounds are enough.
constexpr Seconds slow_final_time{5};

constexpr Seconds longest_quiet{2};

}  // namespace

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

Examiner::Examiner(const Job& job, Rig& rig, const TuneOptions& options, Journal& journal,
                   const Entrant& default_entrant, const std::optional<Runnable>& oracle,
                   std::function<void()> on_news)
    : job_(job), rig_(rig), options_(options), journal_(journal), best_time_(INFINITY) {
  const Runnable default_candidate = runnable(job, default_entrant);
  lanes_.emplace_back(job, rig, options, default_candidate, oracle);
  for (Rig& partner : rig.partners())
    lanes_.emplace_back(job, partner, options, default_candidate, oracle);
  // A lone device is served by the caller's thread, whose context it may be working in.
  if (lanes_.size() > 1) on_news_ = std::move(on_news);
}

void Examiner::pause_compiles() {
  if (running_.empty() && Clock::now() - quiet_since_ > longest_quiet) rest();
  if (rig_.is_processor() && !quiet_) {
    quiet_.emplace(rig_.resolver().toolchain().processors(), Processors::alone);
    quiet_since_ = Clock::now();
  }
}

bool Examiner::attempt(Entrant& entrant, const std::function<void()>& step) {
  const auto fail = [&](Status status, const Error& error) {
    Trial& trial = entrant.row.trial;
    trial = {trial.config, status, std::nullopt, {}, error.what(), trial.compile_ms};
  };
  try {
    step();
    return true;
  } catch (const Rejection& rejection) {
    fail(rejection.status, rejection);
    entrant.row.dissent = rejection.dissent;
  } catch (const CompilerLost& lost) {
    fail(lost.timed_out() ? Status::timeout : Status::compile_error, lost);
  } catch (const CompileError& error) {
    fail(Status::compile_error, error);
  } catch (const Miss& miss) {
    fail(Status::compile_error, miss);
    return false;  // Another process may be allowed to compile it.
  }
  journal_.put(entrant.row);
  return false;
}

void Examiner::reject(Entrant& entrant, const std::string& reason) {
  attempt(entrant, [&] { throw Rejection(Status::wrong_result, reason); });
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
  twin.row.dissent = measured.row.dissent;
  journal_.put(twin.row);
}

void Examiner::enter(Entrant& entrant) {
  entrant.entered = true;
  entrant.row.trial.compile_ms = std::exchange(entrant.order->compile_ms, 0);
  const bool has_code = attempt(entrant, [&] {
    const Runnable candidate = runnable(job_, entrant);
    entrant.row.code = hash_values(hash_bytes(candidate.obtained.binary->code),
                                   candidate.kernel->symbol, entrant.row.launch);
  });
  if (!has_code) return decide(entrant);
  const Entrant& first = *by_code_.try_emplace(entrant.row.code, &entrant).first->second;
  if (&first == &entrant) {
    waiting_.push_back(&entrant);
    dispatch();
  } else if (first.decided) {
    copy_outcome(first, entrant);
    decide(entrant);
  } else {
    twins_.emplace(&first, &entrant);
  }
}

void Examiner::dispatch() {
  for (Lane& lane : lanes_) {
    if (waiting_.empty() || running_.contains(&lane)) continue;
    pause_compiles();
    Entrant& entrant = *(running_[&lane] = waiting_.front());
    waiting_.pop_front();
    lane.start(runnable(job_, entrant), best_time_, on_news_);
  }
}

void Examiner::decide(Entrant& entrant) {
  entrant.decided = true;
  decided_.push_back(&entrant);
  while (const auto twin = twins_.extract(&entrant)) {
    copy_outcome(entrant, *twin.mapped());
    decide(*twin.mapped());
  }
}

void Examiner::finish(Lane& lane, Entrant& entrant) {
  try {
    attempt(entrant, [&] {
      const Measurement measured = lane.finish();
      entrant.checked = true;
      settle(entrant, measured.samples, measured.status);
    });
    decide(entrant);
  } catch (const TuningError& error) {
    if (&lane == &lanes_.front()) throw;
    log(Level::warning,
        fmt::format("the search goes on without {}: {}", lane.rig().site_name(), error.what()));
    lanes_.remove_if([&](const Lane& each) { return &each == &lane; });
    waiting_.push_front(&entrant);
  }
}

bool Examiner::has_news() const {
  return !decided_.empty() ||
         std::ranges::any_of(running_, [](const auto& entry) { return entry.first->is_done(); });
}

std::vector<Entrant*> Examiner::collect() {
  for (const auto& [lane, entrant] : std::map(running_)) {
    if (!lane->is_done()) continue;
    running_.erase(lane);
    finish(*lane, *entrant);
  }
  dispatch();
  return std::exchange(decided_, {});
}

std::map<Entrant*, Samples> Examiner::time_in_turns(const std::vector<Entrant*>& finalists) {
  Runner& runner = lanes_.front().runner();
  const auto take_device = [&] {
    pause_compiles();
    return lanes_.front().take_device();
  };
  std::map<Entrant*, Samples> field;
  for (Entrant* entrant : finalists) {
    const DeviceLock::Held held = take_device();
    if (entrant->checked || attempt(*entrant, [&] { runner.check(runnable(job_, *entrant)); }))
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
                              : round >= Lane::least_samples && spent > slow_final_time)
      break;
    const DeviceLock::Held held = take_device();
    const Clock::time_point start = Clock::now();
    for (auto entry = field.begin(); entry != field.end();) {
      const bool passed = attempt(*entry->first, [&] {
        runner.select(runnable(job_, *entry->first));
        entry->second.add(runner.sample());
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
