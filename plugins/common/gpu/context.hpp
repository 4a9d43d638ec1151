#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "plugins/common/gpu/driver.hpp"
#include "plugins/common/gpu/pending_work.hpp"

namespace ktune::plugin::gpu {

/// The plugin's driver, started on first use. A failed start is tried again.
const Driver& started_driver();

/// Makes a device current on this thread, and then puts back what was current before.
class Current {
 public:
  Current(const Driver& driver, const Binding& binding)
      : driver_(driver), previous_(driver.current()), switched_(previous_ != binding.current) {
    if (switched_) driver.make_current(binding.current);
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    if (switched_) driver_.restore_current(previous_);
  }

 private:
  const Driver& driver_;
  void* previous_;
  bool switched_;
};

/// Lets this thread make calls that a graph capture forbids by default, such as allocating. They
/// take effect at once, and are not recorded.
class Relaxed {
 public:
  explicit Relaxed(const Driver& driver)
      : driver_(driver), previous_(driver.exchange_capture_mode(CaptureMode::relaxed)) {}
  Relaxed(const Relaxed&) = delete;
  Relaxed& operator=(const Relaxed&) = delete;
  ~Relaxed() { driver_.exchange_capture_mode(previous_); }

 private:
  const Driver& driver_;
  CaptureMode previous_;
};

/// Both, for all but a launch.
struct Entered {
  Current current;
  Relaxed relaxed;
};

class Event {
 public:
  Event(const Driver& driver, bool blocking)
      : driver_(driver), handle_(driver.create_event(blocking)) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() {
    if (handle_ != nullptr) driver_.destroy_event(handle_);
  }
  void* get() const { return handle_; }
  void* release() { return std::exchange(handle_, nullptr); }

 private:
  const Driver& driver_;
  void* handle_;
};

}  // namespace ktune::plugin::gpu

struct ktune_context {
  explicit ktune_context(uint32_t index);
  explicit ktune_context(const ktune_native& native);
  ~ktune_context();

  ktune::plugin::gpu::Entered enter() const {
    return {{driver, binding}, ktune::plugin::gpu::Relaxed(driver)};
  }
  void* stream_or_default(void* stream) const {
    if (stream == nullptr) return binding.native.stream;
    return stream == recorded.load(std::memory_order_acquire) ? stand_in : stream;
  }
  /// After a launch or copy on what stream_or_default gave. The context is current.
  void note_work(void* stream) const {
    if (stream != nullptr && !pending_.is_noted() && !driver.is_capturing(stream)) pending_.note();
  }
  /// Complete when it returns.
  void copy(void* to, const void* from, std::size_t size,
            ktune::plugin::gpu::Direction direction) const;
  void write_unordered(void* to, const void* from, std::size_t size) const;
  /// For a stream, or with null for the whole device. The context is current.
  void wait(void* stream) const;
  void release_memory(void* memory) const noexcept;
  void release_pinned(void* memory) const noexcept;
  void release_stream(void* stream) const noexcept;
  void release_event(void* event) const noexcept;
  void release_texture(void* texture) const noexcept;
  void release_graph(void* graph) const noexcept;

  const ktune::plugin::gpu::Driver& driver;
  const ktune::plugin::gpu::Binding binding;
  /// Keeps one timed launch from falling between the events of another.
  std::mutex timing;
  std::atomic<bool> blocking{false};
  /// While a graph is being recorded: the stream that was named, and the one that gets its work.
  std::atomic<void*> recorded{nullptr};
  void* stand_in = nullptr;

 private:
  /// In blocking mode, sleeps until the stream is empty, so that the wait after it does not spin.
  /// The context's own flags would do too, but they are the application's.
  void sleep_on(void* stream) const;
  void wait_for_device() const;

  ktune::plugin::gpu::PendingWork& pending_ = ktune::plugin::gpu::PendingWork::of(binding.current);
};

struct ktune_function {
  ktune_function(ktune_context& owner, void* function);

  void launch(const ktune_launch& request);
  /// Sets what the driver keeps for each function, as the launch needs it. The context is current.
  void prepare(const ktune_launch& request);
  uint64_t count_resident(const ktune_launch& request);

  ktune_context& context;
  void* const handle;

 private:
  using Question = std::array<uint64_t, 9>;

  void reconfigure(const ktune_launch& request);

  // What the driver was last told. Read without the lock, written under it.
  std::atomic<uint64_t> shared_limit_;
  std::atomic<uint32_t> cache_config_{KTUNE_CACHE_PREFER_NONE};
  std::atomic<uint32_t> carveout_{0};
  std::atomic<bool> has_large_clusters_{false};
  std::mutex changing_;

  // What count_resident last answered, since each new range of a kernel asks the same.
  std::mutex counting_;
  Question counted_{};
  uint64_t resident_ = 0;
};

struct ktune_module {
  ktune_module(ktune_context& owner, std::string binary);
  ~ktune_module();

  /// One object for each symbol, since it mirrors state that the driver keeps for each.
  ktune_function& function(const char* symbol);
  ktune::plugin::gpu::Variable variable(const char* name);

 private:
  ktune_context& context_;
  std::string image_;
  void* handle_ = nullptr;
  std::mutex finding_;
  std::map<std::string, ktune_function> functions_;
  std::map<std::string, ktune::plugin::gpu::Variable> variables_;
};
