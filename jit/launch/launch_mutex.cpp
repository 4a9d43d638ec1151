#include "jit/launch/launch_mutex.hpp"

#include <pthread.h>

#include <set>

namespace ktune::detail {
namespace {

struct LiveMutexes {
  std::mutex guard;
  std::set<std::mutex*> all;
};

LiveMutexes& live_mutexes() {
  // Never destroyed, since the default session is not.
  static LiveMutexes& live = []() -> LiveMutexes& {
    pthread_atfork([] { live_mutexes().guard.lock(); }, [] { live_mutexes().guard.unlock(); },
                   [] {
                     for (std::mutex* mutex : live_mutexes().all) new (mutex) std::mutex;
                     live_mutexes().guard.unlock();
                   });
    return *new LiveMutexes;
  }();
  return live;
}

}  // namespace

LaunchMutex::LaunchMutex() {
  const std::scoped_lock lock(live_mutexes().guard);
  live_mutexes().all.insert(&mutex_);
}

LaunchMutex::~LaunchMutex() {
  const std::scoped_lock lock(live_mutexes().guard);
  live_mutexes().all.erase(&mutex_);
}

}  // namespace ktune::detail
