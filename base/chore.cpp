#include "base/chore.hpp"

#include <pthread.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>

namespace ktune::detail {

struct ChoreList {
  std::mutex mutex;
  std::set<const Chore*> chores;
  std::atomic<bool> has_thread{false};

  /// Handlers run before a fork in the reverse order of their making. So the locks that a chore
  /// takes must have had theirs made before the first chore.
  static ChoreList& instance() {
    static ChoreList& list = *new ChoreList;
    [[maybe_unused]] static const int handlers =
        pthread_atfork([] { list.mutex.lock(); }, [] { list.mutex.unlock(); }, in_child);
    return list;
  }

  static void in_child() {
    ChoreList& list = instance();
    list.has_thread = false;
    for (const Chore* chore : list.chores) {
      if (chore->after_fork_) chore->after_fork_();
    }
    list.mutex.unlock();
  }

  static void* run(void* /*unused*/) {
    ChoreList& list = instance();
    pthread_setname_np(pthread_self(), "ktune-chores");
    while (true) {
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
      const std::scoped_lock lock(list.mutex);
      for (const Chore* chore : list.chores) chore->work_();
    }
  }
};

Chore::Chore(std::function<void()> work, std::function<void()> after_fork)
    : work_(std::move(work)), after_fork_(std::move(after_fork)) {
  {
    const std::scoped_lock lock(ChoreList::instance().mutex);
    ChoreList::instance().chores.insert(this);
  }
  resume();
}

Chore::~Chore() {
  const std::scoped_lock lock(ChoreList::instance().mutex);
  ChoreList::instance().chores.erase(this);
}

void Chore::resume() {
  std::atomic<bool>& has_thread = ChoreList::instance().has_thread;
  if (has_thread.exchange(true)) return;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, ChoreList::run, nullptr) == 0) {
    pthread_detach(thread);
  } else {
    has_thread = false;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace ktune::detail
