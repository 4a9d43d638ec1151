#pragma once

#include "tuner/search/trial_scheduler.hpp"

namespace ktune::detail {

/// Picks a search's winners: times the fastest few again, and probes the best of them.
class FinalRound {
 public:
  /// The first trial is the default. `examine` probes a configuration, and is told whether its
  /// scope is wanted if it fails. An `imposed` trial wins whatever its time, unless it is null.
  FinalRound(std::deque<TrialState>& states, const Job& job, TrialScheduler& scheduler,
             CompileQueue& compiles, TrialState* imposed,
             std::function<ProbeFindings(const RunnableConfig&, bool)> examine)
      : states_(states),
        job_(job),
        scheduler_(scheduler),
        compiles_(compiles),
        imposed_(imposed),
        examine_(std::move(examine)) {}

  /// The fastest trial that is right at the tuned size. If that failed a probe, the fastest that
  /// passed them all follows, if any did. Each has its `findings`. Empty if none could be
  /// timed.
  std::vector<const TrialState*> hold();

 private:
  /// The default wins unless another beats it by more than the noise. Null if none could be timed.
  TrialState* time_the_fastest();
  void get_binaries(const std::vector<TrialState*>& states);
  /// Returns whether it has passed every probe. If not, it is rejected or set aside.
  bool probe(TrialState& state, bool wants_scope);
  /// Probes the fastest that are left until one passes.
  void set_aside_failures();
  void share_with_twins(const TrialState& state);

  std::deque<TrialState>& states_;
  const Job& job_;
  TrialScheduler& scheduler_;
  CompileQueue& compiles_;
  TrialState* imposed_;
  std::function<ProbeFindings(const RunnableConfig&, bool)> examine_;
  std::map<std::string, std::size_t> failures_;  ///< By the binaries, encoded.
  std::size_t probed_ = 0;
};

}  // namespace ktune::detail
