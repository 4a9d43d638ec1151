#include "plugins/host/run/thread_pool.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <csignal>
#include <memory>
#include <thread>

namespace ktune::plugin::host {

void Counter::increment() {
  ++value_;
  if (sleepers_ > 0) syscall(SYS_futex, &value_, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

std::uint32_t Counter::wait_past(std::uint32_t seen) {
  // Long enough to bridge the gap between launches in a loop, which a sleep would multiply.
  const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
  while (value_ == seen) {
    if (std::chrono::steady_clock::now() < patience) continue;
    ++sleepers_;
    syscall(SYS_futex, &value_, FUTEX_WAIT_PRIVATE, seen, nullptr, nullptr, 0);
    --sleepers_;
  }
  return value_;
}

ThreadPool::ThreadPool(unsigned helpers) {
  // The application's signals are not for these threads, but their own faults are.
  sigset_t blocked, before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGPROF}) {
    sigdelset(&blocked, fault);
  }
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  while (helpers_ < std::min(helpers, joined) && start_helper()) ++helpers_;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

bool ThreadPool::start_helper() {
  try {
    std::thread([this, thread = helpers_ + 1, scheduler = std::make_unique<Scheduler>()] {
      help(*scheduler, thread);
    }).detach();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void ThreadPool::run(Grid& grid, Scheduler& own, bool everyone) {
  const std::uint32_t finished_before = finished_.value();
  const auto wait_for = [&](std::uint32_t count) {
    for (std::uint32_t now = finished_.value(); now - finished_before < count;) {
      now = finished_.wait_past(now);
    }
  };
  grid.divide_among(helpers_ + 1);
  grid_ = &grid;
  state_ = (opened_.value() + 1) << number_shift | open;
  opened_.increment();

  own.run(grid, 0);
  if (everyone) wait_for(helpers_);
  wait_for(state_.fetch_and(~open) & joined);
}

bool ThreadPool::join(std::uint32_t number) {
  const std::uint32_t wanted = number << number_shift | open;
  for (std::uint32_t state = state_; (state & ~joined) == wanted;) {
    if (state_.compare_exchange_weak(state, state + 1)) return true;
  }
  return false;
}

void ThreadPool::help(Scheduler& scheduler, unsigned thread) {
  pthread_setname_np(pthread_self(), "ktune-host");
  for (std::uint32_t number = 0;;) {
    number = opened_.wait_past(number);
    if (!join(number)) continue;
    scheduler.run(*grid_, thread);
    finished_.increment();
  }
}

}  // namespace ktune::plugin::host
