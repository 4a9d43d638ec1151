#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "core/runtime/workers/worker.hpp"

namespace ktune::detail {

/// Bounds how many workers are in use, keeps them between uses, and ends those that stay idle. It
/// has a thread only while it has idle workers. Thread-safe; a child of fork finds it empty.
class WorkerPool {
  struct State;

 public:
  /// The use of one worker of a back end, or with null of the front end.
  class Lease {
   public:
    /// Waits until fewer than the most are in use, and calls `waiting` now and then meanwhile.
    Lease(WorkerPool& pool, const Backend* backend, const std::function<void()>& waiting);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    /// Null if none was idle. What is here at the end goes to the pool.
    std::unique_ptr<Worker> worker;

   private:
    State& state_;
    const Backend* backend_;
  };

  /// Long enough that the pauses of a build or a search cost no restart worth noticing.
  static constexpr Seconds usual_idle_time{15};

  /// `most` is for each back end, and for the front end.
  explicit WorkerPool(std::size_t most, Seconds idle_time = usual_idle_time);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  /// An idle worker that suits, for the caller to keep, or null.
  std::unique_ptr<Worker> take(const Backend* backend,
                               const std::function<bool(const Worker&)>& suits);
  std::size_t in_use();
  void end_idle_workers();

 private:
  State& state();

  std::size_t most_;
  Seconds idle_time_;
  std::atomic<State*> state_;
};

}  // namespace ktune::detail
