#pragma once

#include "tuner/search/search.hpp"
#include "tuner/search/trial_scheduler.hpp"

namespace ktune::detail {

/// Whether configurations are compared with nothing but the default configuration.
inline bool default_is_reference(const SearchSetup& setup, const TuneOptions& options) {
  return !setup.reference_kernel && !options.check && !setup.job.has_expected_results();
}

/// From a search's trials to its winners, their scopes, and what must not be launched again.
class WinnerSelection {
 public:
  WinnerSelection(const SearchSetup& setup, TuningDevice& tuning_device, const TuneOptions& options,
                  std::deque<TrialState>& states, TrialScheduler& scheduler, CompileQueue& compiles)
      : setup_(setup),
        job_(setup.job),
        device_(tuning_device),
        options_(options),
        states_(states),
        scheduler_(scheduler),
        compiles_(compiles) {}

  /// Throws TuningError if no configuration can be trusted. `subject` starts its message.
  void draw(const std::string& subject, TuneResult& result, SearchOutcome& outcome);

 private:
  RunnableConfig get(const TrialState& state);
  /// Where the default is wrong and there is no reference kernel, a right trial stands in.
  ReferenceAt reference_for_probes();
  ProbeFindings examine(const RunnableConfig& runnable, bool wants_scope);
  ProbeSetup probe_setup();
  TrialRunner& probe_runner();
  /// Narrows the winners' scopes to where they also give what launches without the pins get. Says
  /// how one differs, if it does so at the tuned launch.
  std::string hold_to_unpinned(const std::vector<const TrialState*>& winners, TuneResult& result);
  /// Says so if an earlier search found it wrong at a launch that it would now serve.
  void recall_faults(const RunnableConfig& runnable, ProbeFindings& findings) const;
  std::vector<WrongConfig> list_wrong() const;

  const SearchSetup& setup_;
  const Job& job_;
  TuningDevice& device_;
  const TuneOptions& options_;
  std::deque<TrialState>& states_;
  TrialScheduler& scheduler_;
  CompileQueue& compiles_;
  RunnableConfig default_;
  std::vector<Quantity> quantities_;
  TuneOptions worker_options_;
  std::optional<TrialRunner> worker_runner_;  ///< For probes, where the trials ran in this process.
  std::optional<Prober> prober_;
};

}  // namespace ktune::detail
