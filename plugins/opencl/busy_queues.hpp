#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "plugins/opencl/api.hpp"

namespace ktune::plugin::opencl {

/// The queues of a cl_context on which ktune may have work under way, whoever made them. It holds a
/// reference to each, since the application may release its own at any time. Thread-safe.
class BusyQueues {
 public:
  /// All the Contexts of one cl_context share them.
  static std::shared_ptr<BusyQueues> of(cl_context context);

  /// After the work has been enqueued.
  void note(cl_command_queue queue) {
    if (latest_.load() != queue) add(queue);
  }

  /// Calls `finish` for each but `own`, which the caller is about to use, and forgets them.
  template <class Finish>
  void drain(cl_command_queue own, const Finish& finish) {
    // A second caller must not return while the first still waits.
    const std::scoped_lock lock(draining_);
    for (const Owned<cl_command_queue>& queue : take_all_but(own)) finish(queue.get());
  }

 private:
  struct Busy {
    Owned<cl_command_queue> queue;
    Owned<cl_event> mark;  ///< The end of its work, or null if that has not been marked.
  };

  void add(cl_command_queue queue);
  void forget_idle();
  std::vector<Owned<cl_command_queue>> take_all_but(cl_command_queue own);

  std::atomic<cl_command_queue> latest_{nullptr};  ///< Null, or one that is listed with no mark.
  std::mutex mutex_;
  std::vector<Busy> queues_;
  std::mutex draining_;
};

}  // namespace ktune::plugin::opencl
