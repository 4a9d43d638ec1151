#pragma once

#include <atomic>
#include <cstdint>

#include "plugins/host/run/scheduler.hpp"

namespace ktune::plugin::host {

/// A number that threads can wait on. Unlike std::atomic::wait, it spins for a set time first.
class Counter {
 public:
  std::uint32_t value() const { return value_; }
  void increment();
  /// Returns the value once it is not `seen`.
  std::uint32_t wait_past(std::uint32_t seen);

 private:
  std::atomic<std::uint32_t> value_ = 0, sleepers_ = 0;
};

/// OS threads that help the launching thread with a grid. A pool is never destroyed: its threads
/// end with the process, so a launch from a static destructor still works.
class ThreadPool {
 public:
  /// Starts `helpers` threads, or as many as the system allows.
  explicit ThreadPool(unsigned helpers);
  ~ThreadPool() = delete;

  /// Runs the grid with `own` and the helpers. One call at a time. Helpers that wake too late are
  /// left out, unless `everyone` asks that each of them has had its turn with the kernel.
  void run(Grid& grid, Scheduler& own, bool everyone);

 private:
  bool start_helper();
  bool join(std::uint32_t number);
  [[noreturn]] void help(Scheduler& scheduler, unsigned thread);

  // The bits of state_: how many helpers have joined, whether more may, and the grid's number.
  static constexpr std::uint32_t open = 1 << 12, joined = open - 1, number_shift = 13;

  unsigned helpers_ = 0;
  Grid* grid_ = nullptr;
  std::atomic<std::uint32_t> state_ = 0;
  Counter opened_;    ///< Numbers the grids.
  Counter finished_;  ///< Rises when a helper is done with one.
};

}  // namespace ktune::plugin::host
