#pragma once

#include <span>
#include <vector>

#include "core/work/space/space.hpp"
#include "tuner/probe/prober.hpp"
#include "tuner/search/compile_queue.hpp"
#include "tuner/search/trial_log.hpp"
#include "tuner/strategy/strategy.hpp"
#include "tuner/trial/runner.hpp"

namespace ktune::detail {

/// Throws InputError if an option is meaningless.
void check_options(const TuneOptions& options);

/// The options, with the kernel's own strategy and limits wherever they say nothing.
TuneOptions options_for(const Definition& definition, TuneOptions options);

/// How many of a space's configurations a search with these options tries, if time allows.
std::size_t trials_planned(const TuneOptions& options, std::size_t count);

/// A second look at a size that has been searched. It tries nothing but these and that search's
/// trials, which it need not run again.
struct Revisit {
  const TuneResult& earlier;
  std::vector<Values> rivals;
  Values imposed;  ///< As TuneOptions::config.
  enum class Records : std::uint8_t {
    always,
    news,    ///< Only if a rival wins or is wrong.
    faults,  ///< Only what was found wrong.
  } records = Records::always;

  TuneOptions applied_to(TuneOptions options) const;
  /// All that it tries but the default, the imposed one first.
  std::vector<Values> configs() const;
};

/// The configurations that a search chooses from, each known by an index.
struct SearchSpace {
  std::size_t count = 0;  ///< How many an exhaustive search tries.
  bool is_whole = true;   ///< If not, they are a sample.
  bool is_listed_in_time = true;
  Digest digest;
  std::function<std::optional<std::size_t>(const Values&)> find;
  std::function<ShapedConfig(std::size_t index)> config_at;
  /// For a search of so many trials, or 0 if time decides.
  std::function<std::unique_ptr<Strategy>(std::size_t budget)> strategy;
};

/// The options' `config`, with the rest from `usual`. Throws an InputError if it names no
/// parameter.
Values imposed_config(const Definition& definition, const TuneOptions& options, Values usual);

/// The indices of those of `configs` that the space has. The first is the default, and the second
/// is the options' `config` if there is one. Those must be there.
std::vector<std::size_t> first_indices(
    const Definition& definition, const TuneOptions& options, std::span<const Values> configs,
    const std::function<std::optional<std::size_t>(const Values&)>& find);

/// All that one search is given: the job, the configurations, and what their results must match.
struct SearchSetup {
  const Job& job;
  SearchSpace space;
  std::vector<std::size_t> first;  ///< The indices of the default, and then of the first guesses.
  std::optional<RunnableConfig> reference_kernel;  ///< The reference, if the default is not.
  Clock::time_point start;                         ///< From which its time counts.
  ReferenceAt
      reference_at;  ///< The reference kernel or the default, as a launch of a size would take it.
  /// What earlier searches found wrong that this one cannot clear.
  std::vector<WrongConfig> known_wrong;
  std::uint64_t shared_bytes = 0;  ///< The least dynamic shared memory of any launch.
  /// If pinned parameters have displaced the default: the reference of launches without them.
  ReferenceAt unpinned_at;
  const Revisit* revisit = nullptr;
  /// Other sizes have just been searched, so even a space that would be tried whole need not be.
  bool follows_others = false;
};

/// What a search found, beyond its trials and winners.
struct SearchOutcome {
  bool finished = false;              ///< It tried all that it planned to.
  std::vector<WrongConfig> wrong;     ///< At the tuned size or in a probe.
  std::string differs_from_unpinned;  ///< How, if a winner does.
  bool leaves_record = false;         ///< It was a revisit whose winner is not to be recorded.
};

/// Tries configurations, and fills in the result's trials, default, winners and scope. Throws
/// TuningError if none can be trusted, with the trials and the outcome filled in.
void search(const SearchSetup& setup, TuningDevice& tuning_device, CompileQueue& compiles,
            TrialLog& trial_log, const TuneOptions& options, TuneResult& result,
            SearchOutcome& outcome);

/// Adds a remark to the result's note.
void add_note(TuneResult& result, const std::string& note);

}  // namespace ktune::detail
