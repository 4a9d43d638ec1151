#include "tuner/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/process.hpp"
#include "core/base/text.hpp"
#include "tuner/elements.hpp"
#include "tuner/samples.hpp"

namespace ktune {

std::string_view to_string(Trial::Status status) {
  constexpr std::string_view names[] = {"ok",           "pruned",  "invalid", "compile_error",
                                        "launch_error", "crashed", "timeout", "wrong_result"};
  return names[static_cast<std::size_t>(status)];
}

namespace detail {
namespace {

using Status = Trial::Status;

// A first pass only has to find the finalists, whose times are then taken with care.
constexpr std::size_t least_samples = 3;
constexpr std::size_t most_samples = 15;
constexpr Seconds sampling_time{0.03};
constexpr double clear_loss = 2;
constexpr std::size_t finalist_count = 4;
constexpr std::size_t least_rounds = 5;
constexpr std::size_t most_rounds = 31;
constexpr Seconds final_time{0.5};
/// If at least this many others all disagree with the default, it is the likelier to be wrong.
constexpr std::size_t doubting_witnesses = 3;

class Search {
 public:
  Search(const Job& job, const DeviceInfo& device, const std::vector<Candidate>& candidates,
         const Compiler& compiler, const TuneOptions& options, std::vector<Trial>& trials)
      : job_(job),
        device_(device),
        candidates_(candidates),
        compiler_(compiler),
        options_(options),
        trials_(trials) {}

  /// Returns the index of the winner.
  std::size_t run() {
    compile_from(0);
    Runner runner(job_, device_, runnable(0), options_.timeout, compiler_.time_limit);
    const Clock::time_point start = Clock::now();
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      if (i > 0 && options_.time > Seconds(0) && Clock::now() - start > options_.time) break;
      report(i);
      if (!binaries_.contains(key_of(i))) compile_from(i);
      trials_.push_back({candidates_[i].config});
      attempt(i, [&] { measure(runner, i); });
    }
    check_that_reference_is_credible();
    const std::size_t winner = final_round(runner);
    report(candidates_.size());
    return winner;
  }

 private:
  struct Outcome {
    Obtained obtained;
    std::exception_ptr failure;
  };

  Values macros_of(std::size_t index) const {
    return tuned_macros(*job_.definition, candidates_[index].config, candidates_[index].shape);
  }
  std::string key_of(std::size_t index) const { return encode(macros_of(index)); }

  /// Compiles the next few binaries at once. Nothing is timed meanwhile, as the device may be the
  /// CPU.
  void compile_from(std::size_t first) {
    std::vector<std::pair<std::size_t, Outcome*>> batch;
    const std::size_t most = (options_.time > Seconds(0) ? 1 : 8) * compiler_.threads;
    for (std::size_t i = first; i < candidates_.size() && batch.size() < most; ++i) {
      const auto [entry, is_new] = binaries_.try_emplace(key_of(i));
      if (is_new) batch.emplace_back(i, &entry->second);
    }
    parallel_for(batch.size(), compiler_.threads, [&](std::size_t n) {
      const auto [index, outcome] = batch[n];
      try {
        outcome->obtained = compiler_.obtain(macros_of(index));
      } catch (const Error&) {
        outcome->failure = std::current_exception();
      }
    });
  }

  Runnable runnable(std::size_t index) const {
    const Outcome& outcome = binaries_.at(key_of(index));
    if (outcome.failure) std::rethrow_exception(outcome.failure);
    const std::string entry = entry_with(*job_.definition, macros_of(index));
    return {candidates_[index], outcome.obtained,
            &outcome.obtained.binary->kernel(*job_.definition, entry)};
  }

  /// Runs a step of a trial, and notes in the trial why it failed.
  template <class Step>
  void attempt(std::size_t index, const Step& step) {
    const auto reject = [&](Status status, const Error& error) {
      trials_[index] = {candidates_[index].config, status, std::nullopt, {}, error.what()};
    };
    try {
      step();
    } catch (const Rejection& rejection) {
      reject(rejection.status, rejection);
    } catch (const CompilerLost& lost) {
      reject(lost.timed_out() ? Status::timeout : Status::compile_error, lost);
    } catch (const CompileError& error) {
      reject(Status::compile_error, error);
    } catch (const Miss& miss) {
      reject(Status::compile_error, miss);
    }
  }

  void note(std::size_t index, const Samples& samples) {
    if (samples.size() == 0)
      throw Rejection(Status::launch_error, "the device's timer gave no usable time");
    trials_[index].time_ms = samples.median();
    trials_[index].samples.resize(samples.size());
  }

  void measure(Runner& runner, std::size_t index) {
    runner.check(runnable(index));
    Samples samples;
    const Clock::time_point start = Clock::now();
    for (std::size_t taken = 0; taken < most_samples; ++taken) {
      if (samples.size() >= least_samples && Clock::now() - start > sampling_time) break;
      // One slow sample may be a hiccup, unless the launch is long enough to outlast any.
      const bool sure = samples.size() >= 2 || Clock::now() - start > 3 * sampling_time;
      if (sure && samples.size() > 0 && samples.least() > clear_loss * best_time_) break;
      samples.add(runner.sample());
    }
    note(index, samples);
    best_time_ = std::min(best_time_, samples.median());
  }

  void check_that_reference_is_credible() const {
    const auto count = [&](Status status) {
      return static_cast<std::size_t>(std::ranges::count(trials_, status, &Trial::status));
    };
    const bool expects = std::ranges::any_of(
        job_.arguments, [](const JobArgument& a) { return a.expected.has_value(); });
    const std::string subject = fmt::format("{} on {}", job_.definition->label(), device_.id);
    if (trials_[0].status == Status::wrong_result && !expects) {
      throw TuningError(
          fmt::format("{}: the default configuration does not repeat its own results ({}), so the "
                      "reference may be wrong. "
                      "Look for a race, or set `compare`, `rtol` or `atol`",
                      subject, trials_[0].reason));
    }
    const std::size_t wrong = count(Status::wrong_result);
    const bool alone = !expects && wrong >= doubting_witnesses && wrong == trials_.size() - 1;
    if (alone || (wrong > 0 && count(Status::ok) == 0)) {
      throw TuningError(fmt::format(
          "{}: every candidate disagrees with the reference ({}), so the reference may be "
          "wrong, or `compare`, `rtol` or `atol` too strict",
          subject, std::ranges::find(trials_, Status::wrong_result, &Trial::status)->reason));
    }
  }

  std::vector<std::size_t> finalists() const {
    std::vector<std::size_t> chosen;
    for (std::size_t i = 0; i < trials_.size(); ++i) {
      if (trials_[i].status == Status::ok) chosen.push_back(i);
    }
    std::ranges::stable_sort(chosen, {}, [&](std::size_t i) { return trials_[i].time_ms; });
    chosen.resize(std::min(chosen.size(), finalist_count));
    std::erase_if(chosen,
                  [&](std::size_t i) { return trials_[i].time_ms > clear_loss * best_time_; });
    if (trials_[0].status == Status::ok) add_once(chosen, std::size_t{0});
    return chosen;
  }

  /// Times the fastest few and the default in turns, so that drift touches them all alike.
  std::size_t final_round(Runner& runner) {
    std::map<std::size_t, Samples> field;
    for (const std::size_t index : finalists()) field[index];
    const auto drop_rejected = [&] {
      std::erase_if(field,
                    [&](const auto& entry) { return trials_[entry.first].status != Status::ok; });
    };
    const Clock::time_point start = Clock::now();
    for (std::size_t round = 0; round < most_rounds && field.size() > 1; ++round) {
      if (round >= least_rounds && Clock::now() - start > final_time) break;
      for (auto& entry : field) {
        attempt(entry.first, [&] {
          runner.select(runnable(entry.first));
          entry.second.add(runner.sample());
        });
      }
      drop_rejected();
    }
    if (field.size() > 1) {
      for (const auto& entry : field)
        attempt(entry.first, [&] { note(entry.first, entry.second); });
      drop_rejected();
    }
    if (field.empty()) {
      throw TuningError(fmt::format("{} on {}: no configuration could be timed: {}",
                                    job_.definition->label(), device_.id, trials_[0].reason));
    }
    const auto fastest = std::ranges::min_element(
        field, {}, [&](const auto& entry) { return trials_[entry.first].time_ms; });
    const bool default_holds =
        fastest->first != 0 && field.contains(0) && !fastest->second.beats(field[0]);
    return default_holds ? 0 : fastest->first;
  }

  void report(std::size_t done) const {
    if (!options_.progress) return;
    std::string label = fmt::format("tuning {} on {}", job_.definition->name, device_.id);
    if (std::isfinite(best_time_)) label += fmt::format(", best {:.4g} ms", best_time_);
    options_.progress({done, candidates_.size(), label});
  }

  const Job& job_;
  const DeviceInfo& device_;
  const std::vector<Candidate>& candidates_;
  const Compiler& compiler_;
  const TuneOptions& options_;
  std::vector<Trial>& trials_;
  std::map<std::string, Outcome> binaries_;  ///< By their tuned macros.
  double best_time_ = INFINITY;
};

}  // namespace

void check_options(const TuneOptions& options) {
  const std::vector<std::string> strategies{"auto", "exhaustive", "random"};
  if (!contains(strategies, options.strategy)) {
    throw InputError(fmt::format("there is no strategy \"{}\"{}", options.strategy,
                                 suggest(options.strategy, strategies)));
  }
  if (!(options.timeout > Seconds(0))) throw InputError("the timeout of a launch must be above 0");
}

Agenda make_agenda(const Definition& definition, const Space& space, const Problem& problem,
                   const Limits& limits, const Candidate& default_candidate,
                   const TuneOptions& options) {
  check_options(options);
  std::vector<Values> others = space.all(problem);
  std::erase(others, default_candidate.config);
  const bool over_budget = options.budget != 0 && others.size() >= options.budget;
  if (options.strategy == "random" ||
      (options.strategy == "auto" && (over_budget || options.time > Seconds(0)))) {
    Random random(options.seed);
    for (std::size_t left = others.size(); left > 1; --left)
      std::swap(others[left - 1], others[random.next() % left]);
  }
  if (over_budget) others.resize(options.budget - 1);

  Agenda agenda{{default_candidate}, !over_budget};
  for (Values& config : others) {
    Candidate& candidate = agenda.candidates.emplace_back(Candidate{std::move(config)});
    lay_out(definition, candidate.config, problem, limits, candidate.shape);
  }
  return agenda;
}

bool search(const Job& job, const DeviceInfo& device, const std::vector<Candidate>& candidates,
            const Compiler& compiler, const TuneOptions& options, TuneResult& result) {
  const std::size_t winner =
      Search(job, device, candidates, compiler, options, result.trials).run();
  result.best = result.trials[winner];
  result.default_trial = result.trials[0];
  return result.trials.size() == candidates.size();
}

}  // namespace detail
}  // namespace ktune
