#pragma once

#include <algorithm>
#include <condition_variable>
#include <ktune/cluster.hpp>
#include <mutex>
#include <vector>

#include "core/runtime/workers/channel.hpp"

namespace ktune::detail {

/// Lets any thread send, though only one may use the transport.
class MessageLoop {
 public:
  void send(int to, std::string bytes) {
    const std::scoped_lock lock(mutex_);
    outbox_.emplace_back(to, std::move(bytes));
    posted_.notify_one();
  }

  /// Sends and receives until `done`, and then sends what is left. A transport can only be polled,
  /// so the longer it has been quiet, the longer this sleeps.
  void run(Transport& transport, const std::function<void(Transport::Message)>& deliver,
           const std::function<bool()>& done) {
    constexpr Clock::duration shortest_nap = std::chrono::microseconds(20);
    constexpr Clock::duration longest_nap = std::chrono::milliseconds(1);
    Clock::time_point active = Clock::now();
    for (bool last = false; !last;) {
      last = done();
      std::unique_lock lock(mutex_);
      auto outbox = std::exchange(outbox_, {});
      lock.unlock();
      for (auto& [to, bytes] : outbox) transport.send(to, std::move(bytes));
      std::optional<Transport::Message> message = last ? std::nullopt : transport.receive();
      if (message || !outbox.empty()) active = Clock::now();
      if (message) {
        deliver(std::move(*message));
      } else if (lock.lock(); outbox_.empty()) {
        posted_.wait_for(lock, std::clamp((Clock::now() - active) / 8, shortest_nap, longest_nap));
      }
    }
  }

 private:
  std::mutex mutex_;
  std::condition_variable posted_;
  std::vector<std::pair<int, std::string>> outbox_;
};

}  // namespace ktune::detail
