#include "plugins/host/run/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "plugins/common/failure.hpp"
#include "plugins/host/run/sanitizer.hpp"

namespace ktune::plugin::host {
namespace {

constexpr std::size_t loop_stack_bytes = std::size_t{8} << 20;
constexpr std::size_t thread_stack_bytes = max_frame_bytes + (std::size_t{128} << 10);

/// Stacks that began at the same offset in a page would evict each other from the cache.
constexpr std::size_t stagger(unsigned thread) { return thread * 320 % 16384; }

__ktune::Extent coordinates(std::uint64_t index, __ktune::Extent size) {
  if (index < size.x) return {static_cast<unsigned>(index), 0, 0};
  const std::uint64_t row = index / size.x;
  return {static_cast<unsigned>(index % size.x), static_cast<unsigned>(row % size.y),
          static_cast<unsigned>(row / size.y)};
}

void advance(__ktune::Extent& index, __ktune::Extent size) {
  if (++index.x < size.x) return;
  index.x = 0;
  if (++index.y < size.y) return;
  index.y = 0;
  ++index.z;
}

}  // namespace

std::string describe_escaped_exception() {
  try {
    throw;
  } catch (const std::exception& error) {
    return std::string("the kernel threw an exception: ") + error.what();
  } catch (...) {
    return "the kernel threw an exception that is not a std::exception";
  }
}

Scheduler::Scheduler() : loop_stack_(loop_stack_bytes), dynamic_shared_(max_shared_bytes) {
  runtime_ = {this, dynamic_shared_.top() - max_shared_bytes, barrier, exchange, fail_from_kernel};
}

void Scheduler::run(Grid& grid, unsigned thread) noexcept {
  grid_ = &grid;
  seat_ = grid.seat_of(thread);
  if (sanitizer::is_present()) {
    sanitizer::guard(dynamic_shared_.top() - max_shared_bytes, max_shared_bytes, grid.shared_bytes);
    if (has_failed_) forget_frames();
  }
  // A fiber keeps the rounding and the handling of denormals that it was made with.
  femode_t mode{};
  fegetmode(&mode);
  // In the child of a fork, the fibers may be in the middle of a launch.
  if (idle_loop_ == home || has_failed_ || current_ != home ||
      std::memcmp(&mode, &fibers_mode_, sizeof mode) != 0) {
    fibers_mode_ = mode;
    restart_fibers();
  }
  grid.entry.attach(&runtime_);
  current_ = home;
  switch_to(idle_loop_);
  idle_loop_ = previous_;
}

void Scheduler::restart_fibers() {
  has_failed_ = false;
  has_idle_fiber_.fill(false);
  idle_loop_ = loop;
  contexts_[loop].start(loop_stack_.top(), loop_stack_bytes, [this](Fiber&& from) {
    contexts_[home].hold(std::move(from));
    for (;;) {
      run_blocks();
      switch_to(home);
    }
  });
}

/// The frames of a launch that was abandoned still have their guards up.
void Scheduler::forget_frames() {
  sanitizer::guard(loop_stack_.top() - loop_stack_bytes, loop_stack_bytes, loop_stack_bytes);
  for (const std::optional<Stack>& stack : stacks_) {
    if (stack)
      sanitizer::guard(stack->top() - thread_stack_bytes, thread_stack_bytes, thread_stack_bytes);
  }
}

void Scheduler::run_blocks() {
  work_ = {.grid = grid_->size, .block = grid_->block, .end = grid_->block};
  for (Grid::Share share = grid_->take(seat_); share.begin < share.end;
       share = grid_->take(seat_)) {
    run_share(share);
  }
}

void Scheduler::run_share(Grid::Share share) {
  const __ktune::Entry& entry = grid_->entry;
  work_.block_index = coordinates(share.begin, work_.grid);
  while (share.begin < share.end) {
    has_fibers_ = false;
    unsigned count = 1;
    if (entry.run_blocks != nullptr) {
      const unsigned first = work_.block_index.x;
      count = static_cast<unsigned>(
          std::min<std::uint64_t>(share.end - share.begin, work_.grid.x - first));
      call_kernel([&] { entry.run_blocks(grid_->arguments, &work_, count); });
      work_.block_index.x = first + count - 1;
    } else {
      call_kernel([&] { entry.run(grid_->arguments, &work_); });
      if (has_fibers_) finish_thread();
    }
    share.begin += count;
    advance(work_.block_index, work_.grid);
  }
}

/// The life of a thread's fiber: one turn of the loop for each block.
void Scheduler::run_threads() {
  for (;;) {
    __ktune::Work work = work_;
    work.begin = coordinates(current_, work.block);
    work.end = {work.begin.x + 1, work.begin.y + 1, work.begin.z + 1};
    call_kernel([&] { grid_->entry.run(grid_->arguments, &work); });
    finish_thread();
  }
}

template <class Call>
void Scheduler::call_kernel(const Call& call) {
  try {
    call();
    return;
  } catch (...) {
    record_fault(describe_escaped_exception());
  }
  switch_to(home);
}

void Scheduler::start_fibers(unsigned leader) {
  if (grid_->entry.run == nullptr) {
    fail_from_kernel(this, "a wait was missed when the kernel was split: use -fno-thread-loops");
  }
  const unsigned count = work_.block.x * work_.block.y * work_.block.z;
  has_fibers_ = true;
  leader_ = current_ = leader;
  running_ = count - leader;
  ready_begin_ = ready_end_ = arrived_ = votes_ = 0;

  for (unsigned first = 0; first < count; first += Warp::size) {
    const auto lanes_below = [&](unsigned thread) {
      const unsigned lanes = std::clamp(thread, first, first + Warp::size) - first;
      return static_cast<Lanes>((std::uint64_t{1} << lanes) - 1);
    };
    warps_[first / Warp::size].reset(lanes_below(count) & ~lanes_below(leader));
  }
  has_idle_fiber_[leader] = false;  // The loop's fiber takes its place.
  try {
    for (unsigned thread = leader + 1; thread < count; ++thread) {
      ready_[ready_end_++] = static_cast<std::uint16_t>(thread);
      if (std::exchange(has_idle_fiber_[thread], true)) continue;
      std::optional<Stack>& stack = stacks_[thread];
      const Stack& own = stack ? *stack : stack.emplace(thread_stack_bytes);
      contexts_[thread].start(own.top() - stagger(thread), thread_stack_bytes - stagger(thread),
                              [this](Fiber&& from) {
                                contexts_[previous_].hold(std::move(from));
                                run_threads();
                              });
    }
    return;
  } catch (...) {
    has_failed_ = true;
    grid_->fail(std::current_exception());
  }
  switch_to(home);
}

/// Returns to the leader when the whole block has finished, and to any other thread when a later
/// block needs it.
[[gnu::always_inline]] inline void Scheduler::finish_thread() {
  if (--running_ == 0) {
    switch_to(leader_);
    return;
  }
  const unsigned warp = current_ / Warp::size;
  wake(warp, warps_[warp].leave(current_ % Warp::size));
  if (arrived_ == running_) open_barrier();
  yield();
}

unsigned Scheduler::barrier(void* self, unsigned thread, bool predicate) {
  auto& scheduler = *static_cast<Scheduler*>(self);
  if (!scheduler.has_fibers_) scheduler.start_fibers(thread);
  scheduler.at_barrier_[scheduler.arrived_++] = static_cast<std::uint16_t>(thread);
  scheduler.votes_ += predicate ? 1 : 0;
  if (scheduler.arrived_ == scheduler.running_) scheduler.open_barrier();
  scheduler.yield();
  return scheduler.last_votes_;
}

/// Every running thread is at the barrier, so none is in the ring.
void Scheduler::open_barrier() {
  std::copy_n(at_barrier_.begin(), arrived_, ready_.begin());
  ready_begin_ = 0;
  ready_end_ = arrived_;
  last_votes_ = votes_;
  arrived_ = votes_ = 0;
}

__ktune::WarpResult Scheduler::exchange(void* self, unsigned thread,
                                        const __ktune::WarpRequest* request) {
  auto& scheduler = *static_cast<Scheduler*>(self);
  if (!scheduler.has_fibers_) scheduler.start_fibers(thread);
  const unsigned warp = thread / Warp::size, lane = thread % Warp::size;
  scheduler.wake(warp, scheduler.warps_[warp].arrive(lane, *request));
  scheduler.yield();
  return scheduler.warps_[warp].result(lane);
}

/// The lanes go to the front, lowest first, while their stacks are still in the cache.
void Scheduler::wake(unsigned warp, Lanes lanes) {
  while (lanes != 0) {
    const unsigned lane = Warp::size - 1 - std::countl_zero(lanes);
    lanes &= ~(Lanes{1} << lane);
    ready_[--ready_begin_ % max_block_threads] =
        static_cast<std::uint16_t>(warp * Warp::size + lane);
  }
}

inline void Scheduler::yield() {
  if (ready_begin_ == ready_end_) resolve_stall();
  const unsigned thread = ready_[ready_begin_++ % max_block_threads];
  // If the ring is empty, this is a thread that was in it earlier, which does no harm.
  contexts_[ready_[ready_begin_ % max_block_threads]].prefetch();
  switch_to(thread);
}

void Scheduler::resolve_stall() {
  const unsigned count = work_.block.x * work_.block.y * work_.block.z;
  for (unsigned warp = 0; warp * Warp::size < count; ++warp) {
    wake(warp, warps_[warp].release_earliest());
  }
  if (ready_begin_ != ready_end_) return;
  record_fault(
      "deadlock: a warp operation waits for lanes of its mask that are at a barrier, or at one "
      "with another mask");
  switch_to(home);
}

inline void Scheduler::switch_to(unsigned context) {
  if (context == current_) return;
  previous_ = current_;
  current_ = context;
  Fiber from = contexts_[context].resume();
  contexts_[previous_].hold(std::move(from));
}

void Scheduler::fail_from_kernel(void* self, const char* message) {
  auto& scheduler = *static_cast<Scheduler*>(self);
  scheduler.record_fault(message);
  scheduler.switch_to(home);
}

void Scheduler::record_fault(const std::string& what) {
  const __ktune::Extent block = work_.block_index;
  has_failed_ = true;
  grid_->fail(std::make_exception_ptr(Failure(
      KTUNE_ERROR_FAULT, fmt::format("block ({}, {}, {}): {}", block.x, block.y, block.z, what))));
}

}  // namespace ktune::plugin::host
