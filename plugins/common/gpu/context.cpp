#include "plugins/common/gpu/context.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <memory>

#include "base/system/elf.hpp"
#include "plugins/common/failure.hpp"
#include "plugins/common/gpu/graphs.hpp"
#include "plugins/common/variable_symbols.hpp"

using ktune::plugin::discard;
using ktune::plugin::Elf;
using ktune::plugin::Failure;
using ktune::plugin::guarded;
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
  discard(guarded([&] {
    const Entered entered = context.enter();
    if (drain == Drain::first) discard(guarded([&] { context.wait(nullptr); }));
    body();
  }));
}

/// Whether it has more blocks than every device with clusters holds.
bool is_large(const uint32_t* cluster) {
  return uint64_t{cluster[0]} * cluster[1] * cluster[2] > 8;
}

Binding open_device(const Driver& driver, uint32_t index) {
  if (const uint32_t count = driver.device_count(); index >= count) {
    throw Failure(KTUNE_ERROR_INVALID,
                  fmt::format("there is no device {}: the last is {}", index, count - 1));
  }
  return driver.open(index);
}

}  // namespace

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
  const Entered entered = enter();
  // The null stream follows our own streams, but need not follow one of the application's.
  if (binding.native.stream != nullptr) wait(binding.native.stream);
  sleep_on(nullptr);
  pending_.await([this] { wait_for_device(); });
  driver.copy(to, from, size, direction);
  if (direction != Direction::to_host) driver.wait_for_stream(nullptr);
}

void ktune_context::write_unordered(void* to, const void* from, std::size_t size) const {
  if (size == 0) return;
  const Entered entered = enter();
  // Any use of the null stream would end a capture on a stream that it waits for.
  const auto destroy = [this](void* created) { driver.destroy_stream(created); };
  const std::unique_ptr<void, decltype(destroy)> stream(driver.create_stream(true), destroy);
  driver.enqueue_copy(to, from, size, Direction::to_device, stream.get());
  driver.wait_for_stream(stream.get());
}

void ktune_context::sleep_on(void* stream) const {
  if (!blocking) return;
  const Event event(driver, true);
  driver.record(event.get(), stream);
  driver.wait_for_event(event.get());
}

void ktune_context::wait_for_device() const {
  let_recordings_end();
  driver.wait_for_device();
}

void ktune_context::wait(void* stream) const {
  sleep_on(stream);
  if (stream != nullptr) return driver.wait_for_stream(stream);
  if (binding.native.stream != nullptr) sleep_on(binding.native.stream);
  pending_.drain([this] { wait_for_device(); });
}

void ktune_context::release_pinned(void* memory) const noexcept {
  if (memory != nullptr) release_in(*this, Drain::first, [&] { driver.free_pinned(memory); });
}

void ktune_context::release_event(void* event) const noexcept {
  release_in(*this, Drain::no, [&] { driver.destroy_event(event); });
}

void ktune_context::release_memory(void* memory) const noexcept {
  if (memory != nullptr) release_in(*this, Drain::first, [&] { driver.free(memory); });
}

void ktune_context::release_texture(void* texture) const noexcept {
  release_in(*this, Drain::first, [&] { driver.destroy_texture(texture); });
}

void ktune_context::release_graph(void* graph) const noexcept {
  release_in(*this, Drain::no, [&] { driver.destroy_graph(graph); });
}

void ktune_context::release_stream(void* stream) const noexcept {
  if (stream != nullptr) release_in(*this, Drain::no, [&] { driver.destroy_stream(stream); });
}

ktune_function::ktune_function(ktune_context& owner, void* function)
    : context(owner), handle(function), shared_limit_(owner.driver.shared_limit(function)) {}

void ktune_function::prepare(const ktune_launch& request) {
  if ((request.grid[0] | request.grid[1] | request.grid[2] | request.shared_bytes) > INT32_MAX)
      [[unlikely]] {
    throw Failure(KTUNE_ERROR_LAUNCH, "the grid or the shared size does not fit in 31 bits");
  }
  if (request.cache_config != cache_config_.load(std::memory_order_acquire) ||
      request.shared_carveout != carveout_.load(std::memory_order_acquire) ||
      request.shared_bytes > shared_limit_.load(std::memory_order_acquire)) [[unlikely]] {
    reconfigure(request);
  }
  if ((request.modes.flags & KTUNE_LAUNCH_CLUSTER) != 0 &&
      !has_large_clusters_.load(std::memory_order_acquire) && is_large(request.modes.cluster))
      [[unlikely]] {
    const Relaxed relaxed(context.driver);
    context.driver.allow_large_clusters(handle);
    has_large_clusters_ = true;
  }
}

void ktune_function::reconfigure(const ktune_launch& request) {
  if (request.cache_config > KTUNE_CACHE_PREFER_EQUAL) {
    throw Failure(KTUNE_ERROR_INVALID,
                  fmt::format("{} is not a cache configuration", request.cache_config));
  }
  const uint32_t carveout = request.shared_carveout;
  if (carveout > 101) {
    throw Failure(KTUNE_ERROR_INVALID, fmt::format("a carve-out of {}% is too much", carveout - 1));
  }
  const Relaxed relaxed(context.driver);
  const std::scoped_lock lock(changing_);
  if (request.shared_bytes > shared_limit_) {
    context.driver.set_shared_limit(handle, request.shared_bytes);
    shared_limit_ = request.shared_bytes;
  }
  if (request.cache_config != cache_config_) {
    context.driver.set_cache_config(handle, request.cache_config);
    cache_config_ = request.cache_config;
  }
  if (carveout != carveout_) {
    context.driver.set_carveout(handle, static_cast<int>(carveout) - 1);
    carveout_ = carveout;
  }
}

void ktune_function::launch(const ktune_launch& request) {
  const Current current(context.driver, context.binding);
  prepare(request);
  void* const stream = context.stream_or_default(request.stream);
  context.driver.launch(handle, request, stream);
  context.note_work(stream);
}

uint64_t ktune_function::count_resident(const ktune_launch& request) {
  ktune_launch one = request;
  one.modes.flags &= KTUNE_LAUNCH_CLUSTER;
  for (int axis = 0; axis < 3; ++axis)
    one.grid[axis] = one.modes.flags != 0 ? one.modes.cluster[axis] : 1;
  const Question question{one.block[0],     one.block[1],     one.block[2],
                          one.grid[0],      one.grid[1],      one.grid[2],
                          one.shared_bytes, one.cache_config, one.shared_carveout};
  const std::scoped_lock lock(counting_);
  if (question == counted_) return resident_;
  const Entered entered = context.enter();
  try {
    prepare(one);
    resident_ = context.driver.count_resident(handle, one);
  } catch (const Failure& failure) {
    if (failure.code() != KTUNE_ERROR_LAUNCH) throw;
    resident_ = 0;
  }
  counted_ = question;
  return resident_;
}

ktune_module::ktune_module(ktune_context& owner, std::string binary)
    : context_(owner), image_(std::move(binary)) {
  // Neither driver is told the size, so each would read past the end of a truncated file.
  if (Elf::has_magic(image_)) Elf(image_).check_whole();
  const Entered entered = context_.enter();
  handle_ = context_.driver.load(image_);
}

ktune_module::~ktune_module() {
  release_in(context_, Drain::first, [&] { context_.driver.unload(handle_); });
}

ktune_function& ktune_module::function(const char* symbol) {
  const std::scoped_lock lock(finding_);
  if (const auto known = functions_.find(symbol); known != functions_.end()) return known->second;
  const Entered entered = context_.enter();
  void* const handle = context_.driver.function(handle_, symbol);
  return functions_.try_emplace(symbol, context_, handle).first->second;
}

Variable ktune_module::variable(const char* name) {
  const std::scoped_lock lock(finding_);
  if (const auto known = variables_.find(name); known != variables_.end()) return known->second;
  const Entered entered = context_.enter();
  const std::vector<ktune::plugin::VariableSymbol> symbols =
      ktune::plugin::variable_symbols(image_);
  const ktune::plugin::VariableSymbol* found = ktune::plugin::find_variable(symbols, name);
  const Variable variable =
      context_.driver.variable(handle_, found != nullptr ? found->symbol.c_str() : name);
  return variables_[name] = variable;
}
