#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>

namespace ktune::detail {

/// The machine's cores, as a session's searches share them: many may compile at once, but timing on
/// a CPU needs them all. Turns go in the order in which they were asked for.
class Processors {
 public:
  class Turn {
   public:
    /// Waits until it is one of at most `most`. With `alone`, the only one.
    Turn(Processors& owner, std::size_t most);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    Processors& owner_;
  };
  static constexpr std::size_t alone = 0;

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t asked_ = 0;
  std::uint64_t served_ = 0;
  std::size_t users_ = 0;
  bool monopolized_ = false;
};

}  // namespace ktune::detail
