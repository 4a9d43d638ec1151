#pragma once

#include <condition_variable>
#include <deque>
#include <set>

#include "core/runtime/workers/toolchain.hpp"

namespace ktune::detail {

/// A process that runs workers for a session: its own, or another rank of a cluster.
struct Site {
  Toolchain toolchain;
  std::string name;            ///< "rank 3 on node7"
  std::size_t jobs = 1;        ///< How many compiles it takes at once.
  std::size_t local_rank = 0;  ///< Its number among the sites on its machine.

  Site(Seconds time_limit, std::size_t most_calls, Toolchain::Starter remote)
      : toolchain(time_limit, most_calls, std::move(remote)) {}
};

/// A device, and the site that reaches it.
struct Station {
  Site* site = nullptr;
  DeviceInfo device;
};

/// Hands each compile to a site that is free and that would give the same binary. Thread-safe, once
/// all sites have been added.
class Sites {
 public:
  /// Room for one compile.
  class Seat {
   public:
    /// Waits for it. Throws InputError if no site can compile for the target.
    Seat(Sites& sites, const Target& target, bool needs_files);
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat();

    Toolchain& toolchain() const { return sites_.sites_[index_].toolchain; }
    /// Gives its site no more compiles for the target, with a warning.
    void bar(const std::string& reason) const;

   private:
    void take(bool needs_files);
    void leave() const;
    /// How the site's compiler differs, or empty.
    std::string objection() const;

    Sites& sites_;
    const Target& target_;
    std::size_t index_ = 0;
  };

  Sites(Seconds time_limit, std::size_t jobs) { sites_.emplace_back(time_limit, jobs, nullptr); }

  Site& home() { return sites_.front(); }
  std::deque<Site>& all() { return sites_; }
  bool is_cluster() const { return sites_.size() > 1; }
  Site& add(Toolchain::Starter remote) {
    // Its seats bound its calls.
    return sites_.emplace_back(home().toolchain.time_limit(), SIZE_MAX, std::move(remote));
  }
  /// Makes the targets of another site's device known at home, which may lack its driver.
  void learn_targets(const Station& station);

 private:
  std::deque<Site> sites_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::map<std::size_t, std::size_t> busy_;
  std::set<std::pair<std::size_t, std::string>> barred_;  ///< Sites, and targets.
};

}  // namespace ktune::detail
