#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "plugins/common/gpu/driver.hpp"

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

}  // namespace ktune::plugin::gpu

struct ktune_context {
  explicit ktune_context(uint32_t index);
  explicit ktune_context(const ktune_native& native);
  ~ktune_context();

  ktune::plugin::gpu::Current enter() const { return {driver, binding}; }
  void* stream_or_default(void* stream) const {
    return stream != nullptr ? stream : binding.native.stream;
  }
  /// Complete when it returns.
  void copy(void* to, const void* from, std::size_t size,
            ktune::plugin::gpu::Direction direction) const;
  void release_memory(void* memory) const noexcept;
  void release_stream(void* stream) const noexcept;

  const ktune::plugin::gpu::Driver& driver;
  const ktune::plugin::gpu::Binding binding;
  /// Keeps one timed launch from falling between the events of another.
  std::mutex timing;
};

struct ktune_function {
  ktune_function(ktune_context& owner, void* function);

  void launch(const ktune_launch& request);
  double time(const ktune_launch& request);

  ktune_context& context;
  void* const handle;

 private:
  void prepare(const ktune_launch& request);
  void reconfigure(const ktune_launch& request);

  // What the driver was last told. Read without the lock, written under it.
  std::atomic<uint64_t> shared_limit_;
  std::atomic<uint32_t> cache_config_{KTUNE_CACHE_PREFER_NONE};
  std::mutex changing_;
};

struct ktune_module {
  ktune_module(ktune_context& owner, std::string binary);
  ~ktune_module();

  /// One object for each symbol, since it mirrors state that the driver keeps for each.
  ktune_function& function(const char* symbol);
  ktune::plugin::gpu::Variable variable(const char* name) const;

 private:
  ktune_context& context_;
  std::string image_;
  void* handle_ = nullptr;
  std::mutex finding_;
  std::map<std::string, ktune_function> functions_;
};
