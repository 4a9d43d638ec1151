#pragma once

#include <deque>

#include "tuner/search/compile_queue.hpp"
#include "tuner/search/journal.hpp"
#include "tuner/trial/runner.hpp"
#include "tuner/trial/samples.hpp"

namespace ktune::detail {

/// A candidate that a search has taken up.
struct Entrant {
  std::size_t point = 0;
  Candidate candidate;
  TrialRow row;
  std::shared_ptr<CompileQueue::Order> order;  ///< Held only while its binary is needed.
  bool decided = false;
  bool checked = false;  ///< In this search, which a stored trial has not been.

  const Trial& trial() const { return row.trial; }
};

/// Checks and times candidates, and stores each outcome as it is found.
class Examiner {
 public:
  Examiner(const Job& job, Rig& rig, const TuneOptions& options, Journal& journal,
           const Entrant& default_entrant, std::optional<Runnable> oracle);

  /// Decides an entrant whose order is done. It must stay where it is from then on.
  void examine(Entrant& entrant);
  /// Times the finalists again in turns, so that drift touches them all alike, and gives those that
  /// pass their new times. They must hold their orders. Returns their samples.
  std::map<Entrant*, Samples> time_in_turns(const std::vector<Entrant*>& finalists);
  /// For a twin with the same code and launch.
  void copy_outcome(const Entrant& measured, Entrant& twin);
  /// Notes a time from an earlier search.
  void note_time(double time) { best_time_ = std::min(best_time_, time); }
  double best_time() const { return best_time_; }

  /// Lets compiles go on. While it has work at hand, timing on a CPU keeps them paused.
  void rest() { quiet_.reset(); }

 private:
  DeviceLock::Held take_device();
  void measure(Entrant& entrant);
  /// Runs a step of a trial, and stores in the trial why it failed. Returns whether it passed.
  bool attempt(Entrant& entrant, const std::function<void()>& step);
  void settle(Entrant& entrant, const Samples& samples, Trial::Status status);

  const Job& job_;
  Rig& rig_;
  const TuneOptions& options_;
  Journal& journal_;
  Runner runner_;
  std::map<Digest, const Entrant*> by_code_;
  double best_time_;
  std::optional<Processors::Turn> quiet_;
  Clock::time_point quiet_since_;
};

}  // namespace ktune::detail
