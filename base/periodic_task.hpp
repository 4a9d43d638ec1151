#pragma once

#include <functional>

namespace ktune::detail {

/// Work that is done about twice a second for as long as this lives. All tasks share one thread,
/// which lasts as long as the process and takes no signals. A fork waits for them, so they must be
/// brief. They must not throw.
class PeriodicTask {
 public:
  /// A child has no such thread after a fork, until it calls resume(). `after_fork` runs in it.
  explicit PeriodicTask(std::function<void()> work, std::function<void()> after_fork = {});
  PeriodicTask(const PeriodicTask&) = delete;
  PeriodicTask& operator=(const PeriodicTask&) = delete;
  /// Waits for the work, if that is under way.
  ~PeriodicTask();

  /// Starts the thread unless it runs. If it cannot be had, nothing is done until the next call.
  static void resume();

 private:
  friend struct PeriodicTasks;

  std::function<void()> work_;
  std::function<void()> after_fork_;
};

}  // namespace ktune::detail
