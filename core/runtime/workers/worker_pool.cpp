#include "core/runtime/workers/worker_pool.hpp"

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <ktune/stop.hpp>
#include <list>
#include <mutex>
#include <set>
#include <thread>

#include "base/process.hpp"

namespace ktune::detail {

/// What belongs to one process. A child of fork leaves its parent's untouched, since threads that
/// it lacks may hold the mutex or wait on the conditions.
struct WorkerPool::State {
  struct Idle {
    const Backend* backend;
    std::unique_ptr<Worker> worker;
    Clock::time_point retirement;
  };

  State(Seconds time, State* parents)
      : idle_time(std::chrono::duration_cast<Clock::duration>(time)), inherited(parents) {}

  // These two need the mutex held.
  std::unique_ptr<Worker> take(const Backend* backend,
                               const std::function<bool(const Worker&)>& suits);
  void keep(const Backend* backend, std::unique_ptr<Worker> worker);

  void retire_idle_workers(const std::stop_token& stop);

  const std::uint32_t generation = fork_generation();
  const Clock::duration idle_time;
  State* const inherited;
  std::mutex mutex;
  std::condition_variable freed;
  std::condition_variable_any timer;
  std::multiset<const Backend*> leased;
  std::list<Idle> idle;  ///< The longest idle first.
  bool is_retiring = false;
  std::jthread retirer;
};

std::unique_ptr<Worker> WorkerPool::State::take(const Backend* backend,
                                                const std::function<bool(const Worker&)>& suits) {
  // The one that worked last may have the headers ready, and the others get the chance to retire.
  for (auto each = idle.end(); each != idle.begin();) {
    --each;
    if (each->backend != backend || !suits(*each->worker)) continue;
    std::unique_ptr<Worker> worker = std::move(each->worker);
    each = idle.erase(each);
    if (worker->ready()) return worker;
  }
  return nullptr;
}

void WorkerPool::State::keep(const Backend* backend, std::unique_ptr<Worker> worker) {
  idle.push_back({backend, std::move(worker), Clock::now() + idle_time});
  if (is_retiring) return;
  // The thread inherits this mask, and so takes no signal that is meant for the application's.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  try {
    retirer = std::jthread([this](const std::stop_token& stop) { retire_idle_workers(stop); });
    is_retiring = true;
  } catch (const std::system_error&) {
    idle.pop_back();  // Nothing would ever end it.
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void WorkerPool::State::retire_idle_workers(const std::stop_token& stop) {
  std::unique_lock lock(mutex);
  while (!stop.stop_requested() && !idle.empty()) {
    if (const Clock::time_point next = idle.front().retirement; Clock::now() < next) {
      timer.wait_until(lock, stop, next, [] { return false; });
      continue;
    }
    std::unique_ptr<Worker> retired = std::move(idle.front().worker);
    idle.pop_front();
    lock.unlock();
    retired.reset();
    lock.lock();
  }
  if (!stop.stop_requested()) is_retiring = false;
}

WorkerPool::Lease::Lease(WorkerPool& pool, const Backend* backend,
                         const std::function<void()>& waiting)
    : state_(pool.state()), backend_(backend) {
  std::unique_lock lock(state_.mutex);
  const auto has_room = [&] { return state_.leased.count(backend) < pool.most_; };
  while (!state_.freed.wait_for(lock, std::chrono::milliseconds(100), has_room)) {
    if (stop_requested()) throw Stopped();
    lock.unlock();
    if (waiting) waiting();
    lock.lock();
  }
  worker = state_.take(backend, [](const Worker&) { return true; });
  state_.leased.insert(backend);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
WorkerPool::Lease::~Lease() {
  const std::scoped_lock lock(state_.mutex);
  state_.leased.extract(backend_);
  state_.freed.notify_all();
  if (worker && worker->ready()) state_.keep(backend_, std::move(worker));
}

WorkerPool::WorkerPool(std::size_t most, Seconds idle_time)
    : most_(std::max<std::size_t>(most, 1)),
      idle_time_(idle_time),
      state_(new State(idle_time, nullptr)) {}

WorkerPool::~WorkerPool() {
  if (State* own = state_; own->generation == fork_generation()) delete own;
}

WorkerPool::State& WorkerPool::state() {
  State* known = state_;
  while (known->generation != fork_generation()) {
    auto made = std::make_unique<State>(idle_time_, known);
    if (state_.compare_exchange_strong(known, made.get())) known = made.release();
  }
  return *known;
}

std::unique_ptr<Worker> WorkerPool::take(const Backend* backend,
                                         const std::function<bool(const Worker&)>& suits) {
  State& own = state();
  const std::scoped_lock lock(own.mutex);
  return own.take(backend, suits);
}

std::size_t WorkerPool::in_use() {
  State& own = state();
  const std::scoped_lock lock(own.mutex);
  return own.leased.size();
}

void WorkerPool::end_idle_workers() {
  State& own = state();
  std::jthread retirer;  // It needs the mutex in order to end, so it outlives the lock.
  const std::scoped_lock lock(own.mutex);
  retirer = std::move(own.retirer);
  retirer.request_stop();
  own.is_retiring = false;
  own.idle.clear();
}

}  // namespace ktune::detail
