#include "plugins/common/gpu/timing.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "plugins/common/failure.hpp"
#include "plugins/common/gpu/context.hpp"

namespace ktune::plugin::gpu {
namespace {

/// A stream takes only so much work that has not started, and then blocks the host. So a long list
/// is timed in parts.
constexpr uint64_t most_held_launches = 256;

/// A gate's state, which its owner and the stream's callback share.
struct Latch {
  std::atomic<bool> open{false};
  std::chrono::microseconds patience{};
};

/// Holds a stream back while it lives, so that the device meets two events and the kernels between
/// them all at once, and the time that the host takes to launch is not measured.
class Gate {
 public:
  using SharedLatch = std::shared_ptr<Latch>;

  Gate(const Driver& driver, void* stream, uint32_t launches) {
    latch_->patience = std::chrono::microseconds(1000 + 50 * launches);
    // The callback has its own reference: after a failed launch it runs when this is gone.
    auto reference = std::make_unique<SharedLatch>(latch_);
    driver.enqueue_gate(stream, reference.get());
    [[maybe_unused]] const SharedLatch* const passed_on = reference.release();
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { latch_->open = true; }

 private:
  SharedLatch latch_ = std::make_shared<Latch>();
};

}  // namespace

void pass_gate(void* gate) noexcept {
  const std::unique_ptr<Gate::SharedLatch> reference(static_cast<Gate::SharedLatch*>(gate));
  const Latch& latch = **reference;
  // Under a profiler or CUDA_LAUNCH_BLOCKING the launch waits for the stream, so the gate must
  // also open by itself.
  const auto deadline = std::chrono::steady_clock::now() + latch.patience;
  while (!latch.open && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

double time_rounds(ktune_function* const* functions, const ktune_launch* const* launches,
                   std::size_t count, uint32_t repeats, ktune_stream given) {
  if (count == 0 || repeats == 0) throw Failure(KTUNE_ERROR_INVALID, "cannot time 0 launches");
  ktune_context& context = functions[0]->context;
  const Driver& driver = context.driver;
  void* const stream = context.stream_or_default(given);
  const std::scoped_lock lock(context.timing);
  const Entered entered = context.enter();
  if (driver.is_capturing(stream)) {
    throw Failure(KTUNE_ERROR_INVALID, "a launch cannot be timed while a graph is being captured");
  }
  for (std::size_t i = 0; i < count; ++i) functions[i]->prepare(completed(launches[i]));
  const Event start(driver, false);
  const Event stop(driver, context.blocking);
  double milliseconds = 0;
  for (uint64_t next = 0, all = uint64_t{count} * repeats; next < all;) {
    const uint64_t end = std::min(all, next + most_held_launches);
    {
      const Gate gate(driver, stream, static_cast<uint32_t>(end - next));
      driver.record(start.get(), stream);
      for (; next < end; ++next) {
        ktune_function& function = *functions[next % count];
        const ktune_launch launch = completed(launches[next % count]);
        function.prepare(launch);
        driver.launch(function.handle, launch, stream);
      }
      driver.record(stop.get(), stream);
    }
    driver.wait_for_event(stop.get());
    milliseconds += driver.milliseconds_between(start.get(), stop.get());
  }
  return milliseconds / repeats;
}

}  // namespace ktune::plugin::gpu
