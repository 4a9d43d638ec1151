#include "base/periodic_task.hpp"

#include <pthread.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>

namespace ktune::detail {

struct PeriodicTasks {
  std::mutex mutex;
  std::set<const PeriodicTask*> tasks;
  std::atomic<bool> has_thread{false};

  /// Handlers run before a fork in the reverse order of their making. So the locks that a task
  /// takes must have had theirs made before the first task.
  static PeriodicTasks& instance() {
    static PeriodicTasks& list = *new PeriodicTasks;
    [[maybe_unused]] static const int handlers =
        pthread_atfork([] { list.mutex.lock(); }, [] { list.mutex.unlock(); }, in_child);
    return list;
  }

  static void in_child() {
    PeriodicTasks& list = instance();
    list.has_thread = false;
    for (const PeriodicTask* task : list.tasks) {
      if (task->after_fork_) task->after_fork_();
    }
    list.mutex.unlock();
  }

  static void* run(void* /*unused*/) {
    PeriodicTasks& list = instance();
    pthread_setname_np(pthread_self(), "ktune-chores");
    while (true) {
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
      const std::scoped_lock lock(list.mutex);
      for (const PeriodicTask* task : list.tasks) task->work_();
    }
  }
};

PeriodicTask::PeriodicTask(std::function<void()> work, std::function<void()> after_fork)
    : work_(std::move(work)), after_fork_(std::move(after_fork)) {
  {
    const std::scoped_lock lock(PeriodicTasks::instance().mutex);
    PeriodicTasks::instance().tasks.insert(this);
  }
  resume();
}

PeriodicTask::~PeriodicTask() {
  const std::scoped_lock lock(PeriodicTasks::instance().mutex);
  PeriodicTasks::instance().tasks.erase(this);
}

void PeriodicTask::resume() {
  std::atomic<bool>& has_thread = PeriodicTasks::instance().has_thread;
  if (has_thread.exchange(true)) return;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, PeriodicTasks::run, nullptr) == 0) {
    pthread_detach(thread);
  } else {
    has_thread = false;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace ktune::detail
