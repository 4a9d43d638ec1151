#pragma once

#include "tuner/search/examiner.hpp"
#include "tuner/search/search.hpp"

namespace ktune::detail {

/// Whether candidates are compared with nothing but the default configuration.
inline bool default_is_reference(const Quest& quest, const TuneOptions& options) {
  return !quest.oracle && !options.check && !quest.job.has_expected_results();
}

/// From a search's trials to its winners, their scopes, and what must not be launched again.
class Conclusion {
 public:
  Conclusion(const Quest& quest, Rig& rig, const TuneOptions& options,
             std::deque<Entrant>& entrants, Examiner& examiner, CompileQueue& compiles)
      : quest_(quest),
        job_(quest.job),
        rig_(rig),
        options_(options),
        entrants_(entrants),
        examiner_(examiner),
        compiles_(compiles) {}

  /// Throws TuningError if no candidate can be trusted. `subject` starts its message.
  void draw(const std::string& subject, TuneResult& result, SearchOutcome& outcome);

 private:
  Runnable get(const Entrant& entrant);
  /// Where the default is wrong and there is no reference kernel, a right entrant stands in.
  ReferenceAt reference_for_probes();
  Reach examine(const Runnable& candidate, bool wants_scope);
  Prober::Setup probe_setup();
  Runner& probe_runner();
  /// Narrows the winners' scopes to where they also give what launches without the pins get. Says
  /// how one differs, if it does so at the tuned launch.
  std::string hold_to_unpinned(const std::vector<const Entrant*>& winners, TuneResult& result);
  /// Says so if an earlier search found it wrong at a launch that it would now serve.
  void recall_faults(const Runnable& candidate, Reach& reach) const;
  std::vector<WrongConfig> list_wrong() const;

  const Quest& quest_;
  const Job& job_;
  Rig& rig_;
  const TuneOptions& options_;
  std::deque<Entrant>& entrants_;
  Examiner& examiner_;
  CompileQueue& compiles_;
  Runnable default_;
  std::vector<Quantity> quantities_;
  TuneOptions worker_options_;
  std::optional<Runner> worker_runner_;  ///< For probes, where the trials ran in this process.
  std::optional<Prober> prober_;
};

}  // namespace ktune::detail
