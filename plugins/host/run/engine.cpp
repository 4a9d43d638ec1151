#include "plugins/host/run/engine.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <chrono>
#include <mutex>
#include <utility>

#include "plugins/common/failure.hpp"
#include "plugins/host/run/device.hpp"
#include "plugins/host/run/thread_pool.hpp"

namespace ktune::plugin::host {
namespace {

/// What all launches share. It is made on first use and never destroyed.
struct Engine {
  /// Recursive, so that a plain function can launch kernels.
  std::recursive_mutex turn;
  /// Serves whichever thread is launching.
  Scheduler* scheduler = nullptr;
  ThreadPool* pool = nullptr;
};

constinit Engine engine;

/// The child has none of the pool's threads, nor the one that may have had the turn. It keeps the
/// scheduler, because loaded modules remember where its dynamic shared memory is.
void reset_after_fork() {
  new (&engine.turn) std::recursive_mutex;
  engine.pool = nullptr;
}

[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, reset_after_fork);

void check_arguments(const __ktune::Entry& entry, const ktune_launch& request) {
  if (request.argument_count != entry.parameter_count) {
    throw Failure(KTUNE_ERROR_LAUNCH, fmt::format("the kernel takes {} arguments, not {}",
                                                  entry.parameter_count, request.argument_count));
  }
  for (std::size_t i = 0; i < entry.parameter_count; ++i) {
    if (request.argument_sizes[i] == entry.parameter_sizes[i]) continue;
    throw Failure(KTUNE_ERROR_LAUNCH,
                  fmt::format("the kernel's parameter {} has {} bytes, not {}", i + 1,
                              entry.parameter_sizes[i], request.argument_sizes[i]));
  }
}

void check_shape(const KernelFacts& facts, const ktune_launch& request) {
  const auto check = [](std::uint64_t value, std::uint64_t least, std::int64_t most,
                        const char* what) {
    if (value >= least && std::cmp_less_equal(value, most)) return;
    throw Failure(KTUNE_ERROR_LAUNCH, fmt::format("the launch has {} {}, and {} to {} are possible",
                                                  value, what, least, most));
  };
  for (int axis = 0; axis < 3; ++axis) {
    check(request.block[axis], 1, max_block_threads, "threads along an axis of its block");
    check(request.grid[axis], 1, max_grid_blocks[axis], "blocks along an axis of its grid");
  }
  check(std::uint64_t{request.block[0]} * request.block[1] * request.block[2], 1, facts.max_threads,
        "threads in a block");
  check(request.shared_bytes, 0, std::int64_t{max_shared_bytes} - facts.shared_bytes,
        "bytes of dynamic shared memory");
}

void run_function(const Function& function, const ktune_launch& request) {
  try {
    function.entry->run(request.arguments, nullptr);
  } catch (...) {
    throw Failure(KTUNE_ERROR_FAULT, describe_escaped_exception());
  }
}

void run_grid(Function& function, const ktune_launch& request) {
  check_shape(function.facts, request);
  const auto blocks = [&](int axis) { return static_cast<unsigned>(request.grid[axis]); };
  Grid grid(*function.entry, request.arguments, {blocks(0), blocks(1), blocks(2)},
            {request.block[0], request.block[1], request.block[2]}, request.shared_bytes);

  if (engine.scheduler == nullptr) engine.scheduler = new Scheduler;
  if (grid.block_count() == 1) {
    engine.scheduler->run(grid, 0);
  } else {
    if (engine.pool == nullptr) engine.pool = new ThreadPool(usable_cores() - 1);
    // A thread allocates the module's thread-local storage on its first turn. Have that over with.
    engine.pool->run(grid, *engine.scheduler, !std::exchange(function.has_used_pool, true));
  }
  grid.throw_if_failed();
}

}  // namespace

void launch(Function& function, const ktune_launch& request, double* milliseconds) {
  using Clock = std::chrono::steady_clock;
  check_arguments(*function.entry, request);
  const std::scoped_lock turn(engine.turn);
  const Clock::time_point start = milliseconds != nullptr ? Clock::now() : Clock::time_point();
  if (function.entry->attach == nullptr) {
    run_function(function, request);
  } else {
    run_grid(function, request);
  }
  if (milliseconds != nullptr) {
    const Clock::duration elapsed = std::max(Clock::now() - start, Clock::duration(1));
    *milliseconds = std::chrono::duration<double, std::milli>(elapsed).count();
  }
}

}  // namespace ktune::plugin::host
