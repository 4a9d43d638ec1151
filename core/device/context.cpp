#include "core/device/context.hpp"

#include <fmt/core.h>

#include <map>

#include "core/base/access.hpp"

namespace ktune::detail {

DeviceState::DeviceState(const Backend& backend, DeviceInfo info, ktune_context* adopted)
    : backend_(backend), plugin_(backend.table()), info_(std::move(info)), context_(adopted) {}

DeviceState::~DeviceState() {
  if (context_ != nullptr && alive()) plugin_.release_context(context_);
}

ktune_context* DeviceState::context() {
  backend_.check_usable_after_fork();
  if (context_ != nullptr) return context_;
  const std::scoped_lock lock(mutex_);
  if (context_ == nullptr) {
    ktune_context* opened = nullptr;
    check(plugin_.open_context(info_.index, &opened), "cannot open " + info_.id);
    context_ = opened;
  }
  return context_;
}

bool DeviceState::alive() const noexcept {
  try {
    backend_.check_usable_after_fork();
    return true;
  } catch (...) {
    return false;
  }
}

std::vector<Device> devices_of(const Backend& backend) {
  // Never destroyed: drivers may already be gone when static objects are.
  struct Known {
    std::mutex mutex;
    std::map<const Backend*, std::vector<Device>> devices;
  };
  static Known& known = *new Known;

  backend.check_usable_after_fork();
  const std::scoped_lock lock(known.mutex);
  std::vector<Device>& devices = known.devices[&backend];
  if (devices.empty()) {
    for (DeviceInfo& info : backend.list_devices()) {
      devices.push_back(
          Access::make<Device>(std::make_shared<DeviceState>(backend, std::move(info))));
    }
  }
  return devices;
}

Module::Module(Device device, std::string_view code) : device_(std::move(device)) {
  check(state().plugin().load(state().context(), code.data(), code.size(), &handle_), device_.id());
}

Module::~Module() {
  if (state().alive()) state().plugin().release_module(handle_);
}

DeviceState& Module::state() const { return *Access::state(device_); }

ktune_function* Module::function(const std::string& symbol) const {
  ktune_function* function = nullptr;
  check(state().plugin().get_function(handle_, symbol.c_str(), &function), device_.id());
  return function;
}

Resources Module::resources(ktune_function* function) const {
  auto resources = sized<ktune_resources>();
  check(state().plugin().get_resources(function, &resources), device_.id());
  return to_resources(resources);
}

ktune_memory Module::variable(const std::string& name, std::size_t bytes) const {
  if (state().plugin().get_variable == nullptr) {
    throw InputError(
        fmt::format("{} cannot reach a module's variables, such as {}", device_.id(), name));
  }
  ktune_memory memory = nullptr;
  std::size_t size = 0;
  check(state().plugin().get_variable(handle_, name.c_str(), &memory, &size),
        "the variable " + name);
  if (bytes > size) {
    throw InputError(fmt::format("the variable {} has {} bytes, not {}", name, size, bytes));
  }
  return memory;
}

void Module::write_variable(const std::string& name, std::span<const std::byte> bytes) const {
  check(state().plugin().write(state().context(), variable(name, bytes.size()), 0, bytes.data(),
                               bytes.size()),
        device_.id());
}

void Module::read_variable(const std::string& name, std::span<std::byte> bytes) const {
  check(state().plugin().read(state().context(), bytes.data(), variable(name, bytes.size()), 0,
                              bytes.size()),
        device_.id());
}

Resources to_resources(const ktune_resources& resources) {
  return {resources.registers, resources.shared_bytes, resources.local_bytes,
          resources.max_threads};
}

ktune_launch to_launch(const Shape& shape) {
  auto launch = sized<ktune_launch>();
  launch.dimensions = shape.block.dimensions;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    launch.block[axis] = static_cast<std::uint32_t>(shape.block[axis]);
    launch.grid[axis] = shape.grid[axis];
  }
  launch.shared_bytes = shape.shared_bytes;
  launch.cache_config = shape.cache_config;
  launch.shared_carveout = shape.shared_carveout;
  return launch;
}

}  // namespace ktune::detail
