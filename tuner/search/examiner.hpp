#pragma once

#include <deque>
#include <list>

#include "tuner/probe/prober.hpp"
#include "tuner/search/compile_queue.hpp"
#include "tuner/search/journal.hpp"
#include "tuner/search/lane.hpp"

namespace ktune::detail {

/// A candidate that a search has taken up.
struct Entrant {
  std::size_t point = 0;
  Candidate candidate;
  TrialRow row;
  std::shared_ptr<CompileQueue::Order> order;  ///< Held only while its binary is needed.
  bool entered = false;                        ///< The examiner has been given it.
  bool decided = false;
  bool checked = false;        ///< In this search, which a stored trial has not been.
  std::optional<Reach> reach;  ///< Once it has been probed.
  bool was_wrong_before =
      false;                  ///< Against a reference other than the default, so it has no vote.
  bool is_set_aside = false;  ///< It cannot be the winner for all launches.

  const Trial& trial() const { return row.trial; }
};

/// The entrant must hold an order that is done. Throws what its compile threw.
Runnable runnable(const Job& job, const Entrant& entrant);

/// Checks and times candidates, on a rig's device and its partners', and stores each outcome as it
/// is found.
class Examiner {
 public:
  /// `on_news` is called, from any thread, when has_news() may have become true.
  Examiner(const Job& job, Rig& rig, const TuneOptions& options, Journal& journal,
           const Entrant& default_entrant, const std::optional<Runnable>& oracle,
           std::function<void()> on_news);

  std::size_t devices() const { return lanes_.size(); }
  /// Whether a device could start on another entrant now.
  bool has_room() const { return waiting_.empty() && running_.size() < lanes_.size(); }
  bool is_idle() const { return waiting_.empty() && running_.empty() && decided_.empty(); }
  /// Takes an entrant whose order is done. It must stay where it is from then on.
  void enter(Entrant& entrant);
  bool has_news() const;
  /// The entrants that have been decided since the last call.
  std::vector<Entrant*> collect();

  /// Times the finalists again in turns on one device, so that drift touches them all alike, and
  /// gives those that pass their new times. They must hold their orders. Returns their samples.
  std::map<Entrant*, Samples> time_in_turns(const std::vector<Entrant*>& finalists);
  /// The lane that the finals are held on.
  Lane& first_lane() { return lanes_.front(); }
  /// For one whose results have proved wrong after all.
  void reject(Entrant& entrant, const std::string& reason);
  /// For a twin with the same code and launch.
  void copy_outcome(const Entrant& measured, Entrant& twin);
  /// Notes a time from an earlier search.
  void note_time(double time) { best_time_ = std::min<double>(best_time_, time); }
  double best_time() const { return best_time_; }

  /// Lets compiles go on. While it has work at hand, timing on a CPU keeps them paused.
  void rest() { quiet_.reset(); }

 private:
  void pause_compiles();
  /// Gives waiting entrants to idle lanes.
  void dispatch();
  void finish(Lane& lane, Entrant& entrant);
  void decide(Entrant& entrant);
  /// Runs a step of a trial, and stores in the trial why it failed. Returns whether it passed.
  bool attempt(Entrant& entrant, const std::function<void()>& step);
  void settle(Entrant& entrant, const Samples& samples, Trial::Status status);

  const Job& job_;
  Rig& rig_;
  const TuneOptions& options_;
  Journal& journal_;
  std::function<void()> on_news_;
  std::atomic<double> best_time_;
  std::optional<Processors::Turn> quiet_;
  Clock::time_point quiet_since_;
  std::list<Lane> lanes_;
  std::deque<Entrant*> waiting_;
  std::map<Lane*, Entrant*> running_;
  std::vector<Entrant*> decided_;
  std::map<Digest, const Entrant*> by_code_;
  std::multimap<const Entrant*, Entrant*> twins_;  ///< By the undecided entrant that each awaits.
};

}  // namespace ktune::detail
