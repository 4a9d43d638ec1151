#pragma once

#include <future>
#include <map>

#include "core/runtime/workers/worker.hpp"
#include "project/cluster/message_loop.hpp"
#include "project/cluster/messages.hpp"

namespace ktune::detail {

/// Rank 0's end of the other ranks' workers. Thread-safe.
class RemoteWorkers : public std::enable_shared_from_this<RemoteWorkers> {
 public:
  MessageLoop& loop() { return loop_; }

  std::unique_ptr<Worker> start_worker(int rank, const Backend* backend);
  /// Hands an answer to the thread that awaits it, if one still does.
  void deliver(WorkerReply answer);
  /// Fails every call, now and later.
  void fail_all();

 private:
  class Remote;

  std::future<WorkerReply> expect(std::uint64_t worker);
  void dismiss(int rank, std::uint64_t worker);

  MessageLoop loop_;
  std::mutex mutex_;
  std::uint64_t started_ = 0;
  std::map<std::uint64_t, std::promise<WorkerReply>> awaited_;
  bool has_failed_ = false;
};

}  // namespace ktune::detail
