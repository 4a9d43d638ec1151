#include <fmt/core.h>

#include <ktune/device.hpp>

#include "base/access.hpp"
#include "base/log.hpp"
#include "core/runtime/device/context.hpp"
#include "core/runtime/device/selection.hpp"
#include "core/runtime/workers/toolchain.hpp"

namespace ktune {

using namespace detail;

namespace {

const Device& with_index(const std::vector<Device>& devices, std::uint32_t index) {
  for (const Device& device : devices) {
    if (device.info().index == index) return device;
  }
  throw DeviceError(fmt::format("the plugin named a device {} that it does not list", index));
}

Device device_for(const DeviceInfo& info) {
  return with_index(devices_of(backend_named(info.backend)), info.index);
}

Device select_here(std::string_view selection, std::optional<Precision> precision) {
  const auto list = [](const Backend& backend) {
    std::vector<DeviceInfo> infos;
    for (const Device& device : devices_of(backend)) infos.push_back(device.info());
    return infos;
  };
  // An application may go on after the error, and must not be left with drivers that clash.
  const auto list_in_worker = [](const Backend& backend) {
    return Toolchain(Seconds(), 1).devices(backend);
  };
  const auto open = [](const DeviceInfo& info, bool) {
    Access::state(device_for(info))->context();
  };
  return device_for(select_device(selection, precision, {list, list_in_worker, open}));
}

}  // namespace

Device Device::select() { return select({}); }
Device Device::select(std::string_view selection) { return select_here(selection, std::nullopt); }
Device Device::select(std::string_view selection, Precision precision) {
  return select_here(selection, precision);
}

std::vector<Device> Device::all() {
  std::vector<Device> devices;
  for (const Backend* backend : backends()) {
    try {
      for (const Device& device : devices_of(*backend)) devices.push_back(device);
    } catch (const DeviceError& error) {
      log(Level::info, fmt::format("no {} device: {}", backend->name(), error.what()));
    }
  }
  return devices;
}

Device Device::adopt(std::string_view backend, const Native& native) {
  const Backend& owner = backend_named(backend);
  if (owner.table().adopt_context == nullptr) {
    throw InputError(fmt::format("the {} back end has no contexts to adopt", backend));
  }
  const std::vector<Device> devices = devices_of(owner);
  const ktune_native handles{sizeof handles, native.context, native.device, native.stream};
  std::uint32_t index = 0;
  ktune_context* context = nullptr;
  check(owner.table().adopt_context(&handles, &index, &context), "cannot adopt the context");
  return Device(
      std::make_shared<DeviceState>(owner, with_index(devices, index).info(), context, handles));
}

const DeviceInfo& Device::info() const { return state_->info(); }

Native Device::native() const {
  auto handles = sized<ktune_native>();
  state_->plugin().get_native(HeldContext(*state_).get(), &handles);
  return {handles.context, handles.device, handles.stream};
}

void Device::synchronize() const {
  check(state_->plugin().synchronize(HeldContext(*state_).get(), nullptr), id());
}

std::optional<std::uint64_t> Device::free_bytes() const {
  return state_->property(KTUNE_CONTEXT_FREE_BYTES);
}

void Device::set_cache_config(CacheConfig config) const {
  static_assert(static_cast<int>(CacheConfig::shared) == KTUNE_CACHE_PREFER_SHARED &&
                static_cast<int>(CacheConfig::equal) == KTUNE_CACHE_PREFER_EQUAL);
  if (info().limits.has_cache_config)
    state_->set_property(KTUNE_CONTEXT_CACHE_CONFIG, static_cast<std::uint64_t>(config));
}

CacheConfig Device::cache_config() const {
  return static_cast<CacheConfig>(state_->cache_config());
}

void Device::set_blocking(bool blocking) const {
  state_->set_property(KTUNE_CONTEXT_BLOCKING, blocking ? 1 : 0);
}

void Device::release() const { state_->release(); }

}  // namespace ktune
