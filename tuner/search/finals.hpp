#pragma once

#include "tuner/search/examiner.hpp"

namespace ktune::detail {

/// Picks a search's winners: times the fastest few again, and probes the best of them.
class Finals {
 public:
  /// The first entrant is the default. `examine` probes a candidate, and is told whether its scope
  /// is wanted if it fails.
  Finals(std::deque<Entrant>& entrants, const Job& job, Examiner& examiner, CompileQueue& compiles,
         std::function<Reach(const Runnable&, bool)> examine)
      : entrants_(entrants),
        job_(job),
        examiner_(examiner),
        compiles_(compiles),
        examine_(std::move(examine)) {}

  /// The fastest entrant that is right at the tuned size. If that failed a probe, the fastest that
  /// passed them all follows, if any did. Each has its `reach`. Empty if none could be
  /// timed.
  std::vector<const Entrant*> hold();

 private:
  /// The default wins unless another beats it by more than the noise. Null if none could be timed.
  Entrant* time_the_fastest();
  void get_binaries(const std::vector<Entrant*>& entrants);
  /// Returns whether it has passed every probe. If not, it is rejected or set aside.
  bool probe(Entrant& entrant, bool wants_scope);
  /// Probes the fastest that are left until one passes.
  void set_aside_failures();
  void share_with_twins(const Entrant& entrant);

  std::deque<Entrant>& entrants_;
  const Job& job_;
  Examiner& examiner_;
  CompileQueue& compiles_;
  std::function<Reach(const Runnable&, bool)> examine_;
  std::map<std::string, std::size_t> failures_;  ///< By the binary's encoded macros.
  std::size_t probed_ = 0;
};

}  // namespace ktune::detail
