#pragma once

#include <functional>
#include <ktune/device.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "core/runtime/device/backend.hpp"
#include "core/work/space/shape.hpp"

namespace ktune::detail {

/// A device in this process, and its context, which is opened when first needed.
class DeviceState {
 public:
  /// Lets go of what it holds on a device, as far as it can.
  using Keeper = std::function<void(const DeviceState&)>;

  /// `handles` are the application's own, from which `adopted` was made and can be made again.
  DeviceState(const Backend& backend, DeviceInfo info, ktune_context* adopted = nullptr,
              std::optional<ktune_native> handles = {});
  DeviceState(const DeviceState&) = delete;
  DeviceState& operator=(const DeviceState&) = delete;
  ~DeviceState();

  const Backend& backend() const { return backend_; }
  const ktune_plugin& plugin() const { return plugin_; }
  const DeviceInfo& info() const { return info_; }
  ktune_context* context();
  /// False in a forked child whose driver is unusable, where handles are dropped unreleased.
  bool alive() const noexcept;

  /// The context, which cannot be released until drop() has been called as often.
  ktune_context* hold();
  void drop() noexcept { holders_.fetch_sub(1); }
  /// Has release() call the keeper first, for as long as that lives.
  void add_keeper(const std::shared_ptr<const Keeper>& keeper);
  void release();

  /// The KTUNE_CACHE_* that stands in for PREFER_NONE, whether it was set through ktune or through
  /// the vendor's API.
  std::uint32_t cache_config();
  /// By a KTUNE_CONTEXT_*. Empty where it means nothing.
  std::optional<std::uint64_t> property(std::uint32_t which);
  /// Does nothing where it means nothing. It is set again when the context is opened again.
  void set_property(std::uint32_t which, std::uint64_t value);

 private:
  /// With the mutex held.
  ktune_context* open();

  const Backend& backend_;
  const ktune_plugin& plugin_;
  DeviceInfo info_;
  std::mutex mutex_;
  std::atomic<ktune_context*> context_;
  std::atomic<std::size_t> holders_{0};
  std::optional<ktune_native> adopted_;
  std::map<std::uint32_t, std::uint64_t> properties_;
  std::vector<std::weak_ptr<const Keeper>> keepers_;
};

/// Keeps a device's context from being released.
class HeldContext {
 public:
  explicit HeldContext(DeviceState& state) : state_(state), context_(state.hold()) {}
  HeldContext(const HeldContext&) = delete;
  HeldContext& operator=(const HeldContext&) = delete;
  ~HeldContext() { state_.drop(); }

  ktune_context* get() const { return context_; }

 private:
  DeviceState& state_;
  ktune_context* context_;
};

/// Owns a handle that the plugin made in the device's context, and holds that context meanwhile.
std::shared_ptr<void> own_handle(const Device& device, void* handle,
                                 void (*release)(ktune_context*, void*));

/// Whether one's handles are good in the other.
bool share_context(const Device& a, const Device& b);

/// Whether work on the stream is now being recorded into a graph rather than run.
bool is_capturing(const Device& device, void* stream);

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
  /// How many blocks of that shape the device holds at once. 0 if not even one cluster fits.
  std::uint64_t count_resident(ktune_function* function, const Shape& shape) const;
  /// fit_to_device with that count, for a shape that needs it.
  std::optional<Misfit> fit(ktune_function* function, Shape& shape) const;
  /// Where a variable lies, and its bytes. Empty if the module or the back end lacks it.
  std::optional<std::pair<ktune_memory, std::size_t>> find_variable(const std::string& name) const;
  std::optional<std::size_t> size_of_variable(const std::string& name) const;
  void write_variable(const std::string& name, std::span<const std::byte> bytes) const;
  /// For a module that has not been launched yet. It disturbs no graph that is being captured.
  void initialize_variable(const std::string& name, std::span<const std::byte> bytes) const;
  void read_variable(const std::string& name, std::span<std::byte> bytes) const;

 private:
  DeviceState& state() const;
  ktune_memory variable(const std::string& name, std::size_t bytes) const;

  Device device_;
  HeldContext context_;
  ktune_module* handle_ = nullptr;
};

Resources to_resources(const ktune_resources& resources);
/// A launch of this shape, still without its arguments.
ktune_launch to_launch(const Shape& shape);

}  // namespace ktune::detail
