#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "core/device/context.hpp"

namespace ktune::detail {

/// The modules that one source has on a device, one for each configuration's binary. Its kernels
/// share them, and they all see the same writes to variables. Thread-safe.
class ModuleFamily {
 public:
  explicit ModuleFamily(Device device) : device_(std::move(device)) {}

  const Module& load(std::string_view code);

  void write(const std::string& name, std::span<const std::byte> bytes);
  /// From the module that was launched last.
  void read(const std::string& name, std::span<std::byte> bytes) const;
  /// The latest write to each variable.
  std::map<std::string, std::string> writes() const;

  void note_launch(const Module* module) {
    // Threads that launch the same module only read the line.
    if (latest_.load(std::memory_order_relaxed) != module)
      latest_.store(module, std::memory_order_release);
  }

 private:
  Device device_;
  mutable std::mutex mutex_;
  std::map<Digest, Module> modules_;
  std::map<std::string, std::string> writes_;
  std::atomic<const Module*> latest_{nullptr};
};

}  // namespace ktune::detail
