#pragma once

#include <future>
#include <map>

#include "core/runtime/workers/worker.hpp"
#include "jit/cluster/messages.hpp"
#include "jit/cluster/post.hpp"

namespace ktune::detail {

/// Rank 0's end of the other ranks' workers. Thread-safe.
class Switchboard : public std::enable_shared_from_this<Switchboard> {
 public:
  Post& post() { return post_; }

  std::unique_ptr<Worker> start_worker(int rank, const Backend* backend);
  /// Hands an answer to the thread that awaits it, if one still does.
  void deliver(Answer answer);
  /// Fails every call, now and later.
  void hang_up();

 private:
  class Remote;

  std::future<Answer> expect(std::uint64_t worker);
  void dismiss(int rank, std::uint64_t worker);

  Post post_;
  std::mutex mutex_;
  std::uint64_t workers_ = 0;
  std::map<std::uint64_t, std::promise<Answer>> awaited_;
  bool hung_up_ = false;
};

}  // namespace ktune::detail
