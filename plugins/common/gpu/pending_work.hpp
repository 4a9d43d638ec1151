#pragma once

#include <atomic>
#include <cstdint>

namespace ktune::plugin::gpu {

/// Whether ktune may have work under way on a stream that the null stream does not wait for. The
/// application may destroy such a stream at any time, so a copy waits for the whole device instead.
class PendingWork {
 public:
  /// The one for a Binding::current, which all its ktune_contexts share. It is never destroyed.
  static PendingWork& of(void* current);

  bool is_noted() const { return state_.load() == noted; }
  /// After the work has been enqueued.
  void note() { state_.store(noted); }

  /// Calls `wait`, which waits for the device, if there may be such work.
  template <class Wait>
  void await(const Wait& wait) {
    if (state_.load() != none) drain(wait);
  }
  template <class Wait>
  void drain(const Wait& wait) {
    // Until the wait is over, other threads must wait too. Work noted meanwhile stays noted.
    std::uint64_t ticket = ++tickets_;
    state_.store(ticket);
    wait();
    state_.compare_exchange_strong(ticket, none);
  }

 private:
  static constexpr std::uint64_t none = 0;
  static constexpr std::uint64_t noted = 1;

  std::atomic<std::uint64_t> state_{none};  ///< One of those two, or the latest waiter's ticket.
  std::atomic<std::uint64_t> tickets_{noted};
};

}  // namespace ktune::plugin::gpu
