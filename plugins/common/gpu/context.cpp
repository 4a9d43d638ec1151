#include "plugins/common/gpu/context.hpp"

#include <fmt/core.h>

#include <chrono>
#include <cstdlib>
#include <memory>
#include <thread>

#include "plugins/common/failure.hpp"
#include "plugins/common/gpu/elf.hpp"

using ktune::plugin::Failure;
using namespace ktune::plugin::gpu;

namespace {

/// Set before the vendor's library is torn down, since exit handlers run in reverse order.
std::atomic<bool> exiting{false};

enum class Drain : uint8_t { no, first };

/// Runs a release with its device current. Nothing can be done about a failure here: the driver
/// has shut down or lost the context, and has then freed everything itself.
template <class Body>
void release_in(const ktune_context& context, Drain drain, const Body& body) noexcept {
  if (exiting) return;
  const auto ignore = [](ktune_error* error) {
    if (error != nullptr) error->release(error);
  };
  ignore(ktune::plugin::guarded([&] {
    const Current current = context.enter();
    if (drain == Drain::first) {
      ignore(ktune::plugin::guarded([&] { context.driver.wait_for_device(); }));
    }
    body();
  }));
}

Binding open_device(const Driver& driver, uint32_t index) {
  if (const uint32_t count = driver.device_count(); index >= count) {
    throw Failure(KTUNE_ERROR_INVALID,
                  fmt::format("there is no device {}: the last is {}", index, count - 1));
  }
  return driver.open(index);
}

class Event {
 public:
  explicit Event(const Driver& driver) : driver_(driver), handle_(driver.create_event()) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { driver_.destroy_event(handle_); }
  void* get() const { return handle_; }

 private:
  const Driver& driver_;
  void* handle_;
};

/// Holds a stream back while it lives, so that the device meets two events and the kernel between
/// them all at once, and the time that the host takes to launch is not measured.
class Gate {
 public:
  using Flag = std::shared_ptr<std::atomic<bool>>;

  Gate(const Driver& driver, void* stream) {
    // The callback has its own reference: after a failed launch it runs when this is gone.
    auto reference = std::make_unique<Flag>(open_);
    driver.enqueue_gate(stream, reference.get());
    [[maybe_unused]] const Flag* const passed_on = reference.release();
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { *open_ = true; }

 private:
  Flag open_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace

void ktune::plugin::gpu::pass_gate(void* gate) noexcept {
  const std::unique_ptr<Gate::Flag> open(static_cast<Gate::Flag*>(gate));
  // Under a profiler or CUDA_LAUNCH_BLOCKING the launch waits for the stream, so the gate must
  // also open by itself.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
  while (!**open && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

const Driver& ktune::plugin::gpu::started_driver() {
  static const Driver* const driver = [] {
    const Driver* started = start_driver();
    std::atexit([] { exiting = true; });
    return started;
  }();
  return *driver;
}

ktune_context::ktune_context(uint32_t index)
    : driver(started_driver()), binding(open_device(driver, index)) {}

ktune_context::ktune_context(const ktune_native& native)
    : driver(started_driver()), binding(driver.adopt(native)) {}

ktune_context::~ktune_context() {
  if (!exiting) driver.close(binding);
}

void ktune_context::copy(void* to, const void* from, std::size_t size, Direction direction) const {
  if (size == 0) return;
  const Current current = enter();
  // The null stream follows our own streams, but need not follow one of the application's.
  if (binding.native.stream != nullptr) driver.wait_for_stream(binding.native.stream);
  driver.copy(to, from, size, direction);
  if (direction != Direction::to_host) driver.wait_for_stream(nullptr);
}

void ktune_context::release_memory(void* memory) const noexcept {
  if (memory != nullptr) release_in(*this, Drain::first, [&] { driver.free(memory); });
}

void ktune_context::release_stream(void* stream) const noexcept {
  if (stream != nullptr) release_in(*this, Drain::no, [&] { driver.destroy_stream(stream); });
}

ktune_function::ktune_function(ktune_context& owner, void* function)
    : context(owner), handle(function), shared_limit_(owner.driver.shared_limit(function)) {}

inline void ktune_function::prepare(const ktune_launch& request) {
  if ((request.grid[0] | request.grid[1] | request.grid[2] | request.shared_bytes) > INT32_MAX)
      [[unlikely]] {
    throw Failure(KTUNE_ERROR_LAUNCH, "the grid or the shared size does not fit in 31 bits");
  }
  if (request.cache_config != cache_config_.load(std::memory_order_acquire) ||
      request.shared_bytes > shared_limit_.load(std::memory_order_acquire)) [[unlikely]] {
    reconfigure(request);
  }
}

void ktune_function::reconfigure(const ktune_launch& request) {
  if (request.cache_config > KTUNE_CACHE_PREFER_EQUAL) {
    throw Failure(KTUNE_ERROR_INVALID,
                  fmt::format("{} is not a cache configuration", request.cache_config));
  }
  const std::scoped_lock lock(changing_);
  if (request.shared_bytes > shared_limit_) {
    context.driver.set_shared_limit(handle, request.shared_bytes);
    shared_limit_ = request.shared_bytes;
  }
  if (request.cache_config != cache_config_) {
    context.driver.set_cache_config(handle, request.cache_config);
    cache_config_ = request.cache_config;
  }
}

void ktune_function::launch(const ktune_launch& request) {
  const Current current = context.enter();
  prepare(request);
  context.driver.launch(handle, request, context.stream_or_default(request.stream));
}

double ktune_function::time(const ktune_launch& request) {
  const Driver& driver = context.driver;
  void* const stream = context.stream_or_default(request.stream);
  const std::scoped_lock lock(context.timing);
  const Current current = context.enter();
  prepare(request);
  const Event start(driver);
  const Event stop(driver);
  {
    const Gate gate(driver, stream);
    driver.record(start.get(), stream);
    driver.launch(handle, request, stream);
    driver.record(stop.get(), stream);
  }
  return driver.milliseconds_between(start.get(), stop.get());
}

ktune_module::ktune_module(ktune_context& owner, std::string binary)
    : context_(owner), image_(std::move(binary)) {
  // Neither driver is told the size, so each would read past the end of a truncated file.
  if (Elf::has_magic(image_)) Elf(image_).check_whole();
  const Current current = context_.enter();
  handle_ = context_.driver.load(image_);
}

ktune_module::~ktune_module() {
  release_in(context_, Drain::first, [&] { context_.driver.unload(handle_); });
}

ktune_function& ktune_module::function(const char* symbol) {
  const std::scoped_lock lock(finding_);
  if (const auto known = functions_.find(symbol); known != functions_.end()) return known->second;
  const Current current = context_.enter();
  void* const handle = context_.driver.function(handle_, symbol);
  return functions_.try_emplace(symbol, context_, handle).first->second;
}

Variable ktune_module::variable(const char* name) const {
  const Current current = context_.enter();
  return context_.driver.variable(handle_, name);
}
