#pragma once

#include <mutex>

namespace ktune::detail {

/// A mutex that is free in a forked child. On the host it is held for as long as a kernel runs, so
/// another thread may well fork meanwhile.
class LaunchMutex {
 public:
  LaunchMutex();
  LaunchMutex(const LaunchMutex&) = delete;
  LaunchMutex& operator=(const LaunchMutex&) = delete;
  ~LaunchMutex();

  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

}  // namespace ktune::detail
