#pragma once

#include <cfenv>
#include <optional>
#include <string>

#include "plugins/host/binary.hpp"
#include "plugins/host/run/fiber.hpp"
#include "plugins/host/run/grid.hpp"
#include "plugins/host/run/stack.hpp"
#include "plugins/host/run/warp.hpp"

namespace ktune::plugin::host {

/// Says what the exception being handled is, for one that has escaped from a kernel.
std::string describe_escaped_exception();

/// Runs blocks on one OS thread.
///
/// A kernel that was split into loops runs whole blocks by itself. For any other,
/// a block starts as a plain loop over its threads. If one of them has to wait for others, it
/// becomes the block's leader and keeps the loop's stack; the threads before it have finished, and
/// each one after it gets a fiber. The loop has a stack of its own too, so that a failed launch is
/// abandoned with one jump. Fibers are kept for the next block and the next launch.
class Scheduler {
 public:
  Scheduler();

  /// Runs blocks until the grid has none left. Errors go to the grid. `thread` numbers the OS
  /// thread.
  void run(Grid& grid, unsigned thread) noexcept;

 private:
  using Fiber = SuspendedFiber::Fiber;

  // Indices into contexts_, beside those of the threads.
  static constexpr unsigned loop = max_block_threads, home = loop + 1;

  static unsigned barrier(void* self, unsigned thread, bool predicate);
  static __ktune::WarpResult exchange(void* self, unsigned thread,
                                      const __ktune::WarpRequest* request);
  static void fail_from_kernel(void* self, const char* message);

  void restart_fibers();
  void run_blocks();
  [[noreturn]] void run_threads();
  void run_share(Grid::Share share);
  template <class Call>
  void call_kernel(const Call& call);
  void forget_frames();
  void start_fibers(unsigned leader);
  void finish_thread();
  void open_barrier();
  void wake(unsigned warp, Lanes lanes);
  void yield();
  void resolve_stall();
  void switch_to(unsigned context);
  void record_fault(const std::string& what);

  Grid* grid_ = nullptr;
  Grid::Seat seat_;
  __ktune::Runtime runtime_;
  __ktune::Work work_{};

  bool has_fibers_ = false, has_failed_ = false;
  unsigned leader_ = 0, current_ = 0, previous_ = 0;
  unsigned running_ = 0;  ///< Threads that have not returned.
  std::array<SuspendedFiber, home + 1> contexts_;
  /// Whether each thread has a fiber that is waiting for a block.
  std::array<bool, max_block_threads> has_idle_fiber_{};
  /// Where the loop's fiber waits for a launch: `loop`, or the last leader. `home` if there is
  /// none.
  unsigned idle_loop_ = home;
  femode_t fibers_mode_{};

  /// A ring of the threads that can run.
  std::array<std::uint16_t, max_block_threads> ready_{};
  unsigned ready_begin_ = 0, ready_end_ = 0;

  std::array<std::uint16_t, max_block_threads> at_barrier_{};
  unsigned arrived_ = 0, votes_ = 0, last_votes_ = 0;
  std::array<Warp, max_block_threads / Warp::size> warps_;

  Stack loop_stack_;
  Stack dynamic_shared_;  ///< Used as plain memory that costs nothing until it is touched.
  std::array<std::optional<Stack>, max_block_threads> stacks_;
};

}  // namespace ktune::plugin::host
