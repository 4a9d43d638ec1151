#pragma once

#include <ktune/device.hpp>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "core/device/backend.hpp"
#include "core/space/shape.hpp"

namespace ktune::detail {

/// A device in this process, and its context, which is opened when first needed.
class DeviceState {
 public:
  DeviceState(const Backend& backend, DeviceInfo info, ktune_context* adopted = nullptr);
  DeviceState(const DeviceState&) = delete;
  DeviceState& operator=(const DeviceState&) = delete;
  ~DeviceState();

  const Backend& backend() const { return backend_; }
  const ktune_plugin& plugin() const { return plugin_; }
  const DeviceInfo& info() const { return info_; }
  ktune_context* context();
  /// False in a forked child whose driver is unusable, where handles are dropped unreleased.
  bool alive() const noexcept;

 private:
  const Backend& backend_;
  const ktune_plugin& plugin_;
  DeviceInfo info_;
  std::mutex mutex_;
  std::atomic<ktune_context*> context_;
};

/// The process's one Device for each of a back end's devices.
std::vector<Device> devices_of(const Backend& backend);

/// A binary, loaded.
class Module {
 public:
  Module(Device device, std::string_view code);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  ktune_function* function(const std::string& symbol) const;
  Resources resources(ktune_function* function) const;
  void write_variable(const std::string& name, std::span<const std::byte> bytes) const;
  void read_variable(const std::string& name, std::span<std::byte> bytes) const;

 private:
  DeviceState& state() const;
  ktune_memory variable(const std::string& name, std::size_t bytes) const;

  Device device_;
  ktune_module* handle_ = nullptr;
};

Resources to_resources(const ktune_resources& resources);
/// A launch of this shape, still without its arguments.
ktune_launch to_launch(const Shape& shape);

}  // namespace ktune::detail
