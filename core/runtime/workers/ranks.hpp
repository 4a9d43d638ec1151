#pragma once

#include <condition_variable>
#include <deque>
#include <set>

#include "core/runtime/workers/toolchain.hpp"

namespace ktune::detail {

/// A process that runs workers for a session. Rank 0 is the session's own, and outside a cluster it
/// is the only one.
struct Rank {
  Toolchain toolchain;
  std::string name;            ///< "rank 3 on node7"
  std::size_t jobs = 1;        ///< How many compiles it takes at once.
  std::size_t local_rank = 0;  ///< Its number among the ranks on its machine.

  Rank(Seconds time_limit, std::size_t most_calls, Toolchain::Starter remote)
      : toolchain(time_limit, most_calls, std::move(remote)) {}
};

/// A device, and the rank that reaches it.
struct RankDevice {
  Rank* rank = nullptr;
  DeviceInfo device;
};

/// Hands each compile to a rank that is free and that would give the same binary. Thread-safe, once
/// all ranks have been added.
class Ranks {
 public:
  /// Room for one compile.
  class Reservation {
   public:
    /// Waits for it. Throws InputError if no rank can compile for the target.
    Reservation(Ranks& ranks, const Target& target, bool needs_files);
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

    Toolchain& toolchain() const { return ranks_.all_[index_].toolchain; }
    /// Gives its rank no more compiles for the target, with a warning.
    void bar(const std::string& reason) const;

   private:
    void take(bool needs_files);
    void leave() const;
    /// How the rank's compiler differs, or empty.
    std::string objection() const;

    Ranks& ranks_;
    const Target& target_;
    std::size_t index_ = 0;
  };

  Ranks(Seconds time_limit, std::size_t jobs) { all_.emplace_back(time_limit, jobs, nullptr); }

  Rank& own() { return all_.front(); }
  std::deque<Rank>& all() { return all_; }
  bool is_cluster() const { return all_.size() > 1; }
  Rank& add(Toolchain::Starter remote) {
    // Reservations already bound the number of its calls.
    return all_.emplace_back(own().toolchain.time_limit(), SIZE_MAX, std::move(remote));
  }
  /// Makes the targets of another rank's device known to this one, which may lack its driver.
  void learn_targets(const RankDevice& reached);

 private:
  std::deque<Rank> all_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::map<std::size_t, std::size_t> busy_;
  std::set<std::pair<std::size_t, std::string>> barred_;  ///< Indices of ranks, and targets.
};

}  // namespace ktune::detail
