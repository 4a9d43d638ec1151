#include <fmt/core.h>

#include <ktune/device.hpp>

#include "core/base/access.hpp"
#include "core/base/log.hpp"
#include "core/device/context.hpp"
#include "core/device/selection.hpp"

namespace ktune {

using namespace detail;

namespace {

const Device& with_index(const std::vector<Device>& devices, std::uint32_t index) {
  for (const Device& device : devices) {
    if (device.info().index == index) return device;
  }
  throw DeviceError(fmt::format("the plugin named a device {} that it does not list", index));
}

}  // namespace

Device Device::select() { return select({}); }

Device Device::select(std::string_view selector) {
  const DeviceInfo chosen = select_device(selector, [](const Backend& backend) {
    std::vector<DeviceInfo> infos;
    for (const Device& device : devices_of(backend)) infos.push_back(device.info());
    return infos;
  });
  return with_index(devices_of(backend_named(chosen.backend)), chosen.index);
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
  return Device(std::make_shared<DeviceState>(owner, with_index(devices, index).info(), context));
}

const DeviceInfo& Device::info() const { return state_->info(); }

Native Device::native() const {
  auto handles = sized<ktune_native>();
  state_->plugin().get_native(state_->context(), &handles);
  return {handles.context, handles.device, handles.stream};
}

void Device::synchronize() const {
  check(state_->plugin().synchronize(state_->context(), nullptr), id());
}

Stream::Stream(const Device& device) : device_(device) {
  const std::shared_ptr<DeviceState> state = Access::state(device);
  ktune_stream stream = nullptr;
  check(state->plugin().create_stream(state->context(), &stream), device.id());
  handle_.reset(stream, [state](void* created) {
    if (state->alive()) state->plugin().release_stream(state->context(), created);
  });
}

Stream::Stream(Device device, void* native)
    : device_(std::move(device)), handle_(std::shared_ptr<void>(), native) {}

void Stream::synchronize() const {
  DeviceState& state = *Access::state(device_);
  check(state.plugin().synchronize(state.context(), native()), device_.id());
}

}  // namespace ktune
