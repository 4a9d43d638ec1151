#pragma once

#include <ktune/plugin.h>

#include <atomic>
#include <cstring>
#include <ktune/device.hpp>
#include <ktune/error.hpp>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "core/runtime/device/environment.hpp"

namespace ktune::detail {

/// An error that a plugin returned.
class PluginFailure : public DeviceError {
 public:
  PluginFailure(int code, const std::string& message) : DeviceError(message), code_(code) {}
  /// A KTUNE_ERROR_*.
  int code() const { return code_; }

 private:
  int code_;
};

/// Releases a plugin's error and throws it, after `context` if that is not empty.
[[noreturn]] void raise(ktune_error* error, std::string_view context);
inline void check(ktune_error* error, std::string_view context = {}) {
  if (error != nullptr) [[unlikely]]
    raise(error, context);
}

/// A zeroed structure of the plugin interface with its size filled in.
template <class Struct>
Struct sized() {
  Struct value{};
  value.struct_size = sizeof(Struct);
  return value;
}

/// A copy of a plugin's structure, with zeros for the fields that the plugin does not know.
template <class Struct>
Struct completed(const Struct* given) {
  Struct value{};
  std::memcpy(&value, given, given->struct_size < sizeof value ? given->struct_size : sizeof value);
  return value;
}

/// A back end's devices as some process saw them, and that process's variables then.
struct DeviceListing {
  std::vector<DeviceInfo> devices;
  Environment variables;
};

/// One plugin file, opened when first needed.
class Backend {
 public:
  Backend(std::string name, fs::path path, int rank)
      : name_(std::move(name)), path_(std::move(path)), rank_(rank) {}

  const std::string& name() const { return name_; }
  const fs::path& path() const { return path_; }
  int rank() const { return rank_; }

  /// Throws a PluginFailure that names the file and the cause if it cannot be used.
  const ktune_plugin& table() const;
  bool has(std::uint32_t feature) const { return (table().features & feature) != 0; }

  /// Lists the devices in this process, which opens the driver.
  std::vector<DeviceInfo> list_devices() const;
  /// What that first gave. Null if it has given nothing that this process can use.
  const DeviceListing* listing() const;
  bool driver_is_open() const { return driver_is_open_; }
  /// Throws if the driver was opened before a fork that it cannot survive.
  void check_usable_after_fork() const {
    if (is_lost_to_fork()) [[unlikely]]
      throw_lost_to_fork();
  }

 private:
  void open() const;
  bool is_lost_to_fork() const;
  [[noreturn]] void throw_lost_to_fork() const;

  std::string name_;
  fs::path path_;
  int rank_;
  mutable std::once_flag opened_;
  mutable ktune_plugin table_{};
  mutable std::string problem_;
  mutable std::once_flag listed_;
  mutable DeviceListing listing_;
  mutable std::atomic<bool> has_listing_{false};
  mutable std::atomic<bool> driver_is_open_{false};
  mutable std::atomic<std::uint32_t> driver_generation_{0};
};

/// "cuda" for the target "cuda:sm_90" or the device "cuda:0".
inline std::string backend_of(const std::string& id) { return id.substr(0, id.find(':')); }

/// The back end in a plugin file, or null if the file is not named as one.
std::unique_ptr<Backend> backend_in(const fs::path& file);

/// The installed back ends that KTUNE_DISABLE leaves, by rank. None is opened by being listed.
const std::vector<const Backend*>& backends();
/// The names in KTUNE_DISABLE.
std::vector<std::string> disabled_backends();
bool contains_backend(std::string_view name);
/// Throws an InputError that lists those there are.
const Backend& backend_named(std::string_view name);

}  // namespace ktune::detail
