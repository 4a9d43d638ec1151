#pragma once

#include <chrono>
#include <mutex>

#include "plugins/common/intercept/ledger.hpp"
#include "plugins/cuda/intercept/api.hpp"

namespace ktune::plugin::cuda {

/// Has CUPTI time the kernels. That costs each launch some microseconds, so where launches follow
/// each other closely, only bursts of them are timed. There is one in a process, which never ends.
class Tracing {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Tracing(const Cupti& cupti);

  /// These two come before each launch, from one thread at a time.
  void before_kernel(std::uint64_t earlier_launches);
  void before_graph();
  /// When it last read the clock, which is at most a few launches ago.
  Clock::time_point now() const { return last_; }

  /// By symbol. With `is_last`, it does not wait for a later call to hear of all that has ended.
  std::map<std::string, intercept::Measured> measured(bool is_last);

 private:
  static constexpr double most_credit = 4000;

  /// Returns whether the launch is timed.
  bool spend(double launches, bool is_needed);
  void take(std::uint8_t* buffer, std::size_t bytes);

  const Cupti& cupti_;
  bool is_on_ = true;
  double credit_ = most_credit;  ///< How many launches may be timed.
  Clock::time_point last_ = Clock::now();
  std::uint64_t passed_over_ = 0;
  std::uint64_t graphs_ = 0;
  std::uint64_t timed_graphs_ = 0;
  std::mutex mutex_;  ///< For what CUPTI's own thread adds to.
  std::map<std::string, intercept::Measured> measured_;
};

}  // namespace ktune::plugin::cuda
