#include "core/runtime/device/context.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/access.hpp"
#include "core/work/space/modes.hpp"

namespace ktune::detail {
namespace {

/// Like check(), but false for KTUNE_ERROR_UNSUPPORTED.
bool supported(ktune_error* error, std::string_view context) {
  if (error != nullptr && error->code == KTUNE_ERROR_UNSUPPORTED) {
    error->release(error);
    return false;
  }
  check(error, context);
  return true;
}

}  // namespace

DeviceState::DeviceState(const Backend& backend, DeviceInfo info, ktune_context* adopted,
                         std::optional<ktune_native> handles)
    : backend_(backend),
      plugin_(backend.table()),
      info_(std::move(info)),
      context_(adopted),
      adopted_(handles) {}

DeviceState::~DeviceState() {
  if (context_ != nullptr && alive()) plugin_.release_context(context_);
}

ktune_context* DeviceState::context() {
  backend_.check_usable_after_fork();
  if (context_ != nullptr) return context_;
  const std::scoped_lock lock(mutex_);
  return open();
}

ktune_context* DeviceState::open() {
  if (context_ != nullptr) return context_;
  ktune_context* opened = nullptr;
  std::uint32_t index = 0;
  check(adopted_ ? plugin_.adopt_context(&*adopted_, &index, &opened)
                 : plugin_.open_context(info_.index, &opened),
        "cannot open " + info_.id);
  context_ = opened;
  for (const auto& [which, value] : properties_)
    check(plugin_.set_property(opened, which, value), info_.id);
  return opened;
}

ktune_context* DeviceState::hold() {
  backend_.check_usable_after_fork();
  // release() clears the context before it counts the holders, so one of the two sees the other.
  ++holders_;
  if (ktune_context* current = context_) return current;
  drop();
  const std::scoped_lock lock(mutex_);
  ktune_context* opened = open();
  ++holders_;
  return opened;
}

void DeviceState::add_keeper(const std::shared_ptr<const Keeper>& keeper) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(keepers_, [&](const std::weak_ptr<const Keeper>& known) {
    return known.expired() || (!known.owner_before(keeper) && !keeper.owner_before(known));
  });
  keepers_.push_back(keeper);
}

void DeviceState::release() {
  backend_.check_usable_after_fork();
  std::unique_lock lock(mutex_);
  const std::vector<std::weak_ptr<const Keeper>> keepers = keepers_;
  lock.unlock();
  for (const std::weak_ptr<const Keeper>& each : keepers) {
    if (const auto keeper = each.lock()) (*keeper)(*this);
  }
  lock.lock();
  ktune_context* const current = context_.exchange(nullptr);
  if (const std::size_t holders = holders_; holders > 0 && current != nullptr) {
    context_ = current;
    throw InputError(
        fmt::format("cannot release {}: it is still used by {} of the application's "
                    "functions, buffers, streams and events",
                    info_.id, holders));
  }
  if (current != nullptr) plugin_.release_context(current);
}

std::uint32_t DeviceState::cache_config() {
  if (!info_.limits.has_cache_config) return KTUNE_CACHE_PREFER_NONE;
  return static_cast<std::uint32_t>(
      property(KTUNE_CONTEXT_CACHE_CONFIG).value_or(KTUNE_CACHE_PREFER_NONE));
}

std::optional<std::uint64_t> DeviceState::property(std::uint32_t which) {
  const HeldContext held(*this);
  std::uint64_t value = 0;
  if (plugin_.get_property == nullptr ||
      !supported(plugin_.get_property(held.get(), which, &value), info_.id)) {
    return std::nullopt;
  }
  return value;
}

void DeviceState::set_property(std::uint32_t which, std::uint64_t value) {
  if (plugin_.set_property == nullptr) return;
  const HeldContext held(*this);
  const std::scoped_lock lock(mutex_);
  if (supported(plugin_.set_property(held.get(), which, value), info_.id))
    properties_[which] = value;
}

bool DeviceState::alive() const noexcept {
  try {
    backend_.check_usable_after_fork();
    return true;
  } catch (...) {
    return false;
  }
}

std::shared_ptr<void> own_handle(const Device& device, void* handle,
                                 void (*release)(ktune_context*, void*)) {
  const std::shared_ptr<DeviceState>& state = Access::state(device);
  return {handle, [state, context = state->hold(), release](void* owned) {
            if (state->alive()) release(context, owned);
            state->drop();
          }};
}

bool share_context(const Device& a, const Device& b) {
  return a == b || (a.id() == b.id() && a.native().context == b.native().context);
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

Module::Module(Device device, std::string_view code)
    : device_(std::move(device)), context_(state()) {
  check(state().plugin().load(context_.get(), code.data(), code.size(), &handle_), device_.id());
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

std::uint64_t Module::count_resident(ktune_function* function, const Shape& shape) const {
  ktune_launch launch = to_launch(shape);
  launch.shared_bytes = std::max(shape.shared_bytes, shape.leeway.shared_bytes);
  std::uint64_t blocks = 0;
  check(state().plugin().count_resident(function, &launch, &blocks), device_.id());
  return blocks;
}

std::optional<Misfit> Module::fit(ktune_function* function, Shape& shape) const {
  if (!needs_residence(shape)) return std::nullopt;
  return fit_to_device(count_resident(function, shape), shape);
}

std::optional<std::pair<ktune_memory, std::size_t>> Module::find_variable(
    const std::string& name) const {
  const auto get_variable = state().plugin().get_variable;
  if (get_variable == nullptr) return std::nullopt;
  std::pair<ktune_memory, std::size_t> found;
  ktune_error* error = get_variable(handle_, name.c_str(), &found.first, &found.second);
  if (error == nullptr) return found;
  if (error->code != KTUNE_ERROR_INVALID && error->code != KTUNE_ERROR_UNSUPPORTED)
    raise(error, "the variable " + name);
  error->release(error);
  return std::nullopt;
}

std::optional<std::size_t> Module::size_of_variable(const std::string& name) const {
  const auto found = find_variable(name);
  return found ? std::optional(found->second) : std::nullopt;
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

void Module::initialize_variable(const std::string& name, std::span<const std::byte> bytes) const {
  const auto write = state().plugin().write_unordered;
  if (write == nullptr) return write_variable(name, bytes);
  check(write(state().context(), variable(name, bytes.size()), bytes.data(), bytes.size()),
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

bool is_capturing(const Device& device, void* stream) {
  DeviceState& state = *Access::state(device);
  return state.plugin().is_capturing != nullptr &&
         state.plugin().is_capturing(state.context(), stream) != 0;
}

ktune_launch to_launch(const Shape& shape) {
  auto launch = sized<ktune_launch>();
  launch.dimensions = shape.block.dimensions;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    launch.block[axis] = static_cast<std::uint32_t>(shape.block[axis]);
    launch.grid[axis] = shape.grid[axis];
    launch.modes.cluster[axis] = shape.modes.cluster[axis];
  }
  if (shape.modes.has_cluster()) launch.modes.flags |= KTUNE_LAUNCH_CLUSTER;
  if (shape.modes.cooperative) launch.modes.flags |= KTUNE_LAUNCH_COOPERATIVE;
  if (shape.modes.overlap) launch.modes.flags |= KTUNE_LAUNCH_OVERLAP;
  launch.shared_bytes = shape.shared_bytes;
  launch.cache_config = shape.cache_config;
  launch.shared_carveout = shape.shared_carveout;
  return launch;
}

}  // namespace ktune::detail
