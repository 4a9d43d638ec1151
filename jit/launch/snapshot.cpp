#include "jit/launch/snapshot.hpp"

#include <algorithm>
#include <numeric>

#include "base/access.hpp"
#include "core/runtime/device/context.hpp"

namespace ktune::detail {

Snapshot outline(const Device& device, Arguments arguments) {
  DeviceState& state = *Access::state(device);
  Snapshot snapshot{{.cache_config = state.cache_config(),
                     .backend = device.info().backend,
                     .model = device.name()}};
  for (const Argument& given : arguments) {
    CapturedArgument& argument = snapshot.capture.arguments.emplace_back(
        CapturedArgument{.kind = given.kind, .type = given.type});
    if (given.kind == Parameter::Kind::value) {
      argument.value.assign(static_cast<const char*>(given.data), given.type.size);
    } else if (given.kind == Parameter::Kind::local || given.data != nullptr) {
      argument.bytes = given.bytes;
    }
  }

  const bool opaque = state.backend().has(KTUNE_PLUGIN_OPAQUE_MEMORY);
  const auto address = [&](std::size_t i) {
    return reinterpret_cast<std::uintptr_t>(arguments[i].data);
  };
  std::vector<std::size_t> order(arguments.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, address);
  Origins& origins = snapshot.origins;
  std::uintptr_t start = 0;
  for (const std::size_t i : order) {
    CapturedArgument& argument = snapshot.capture.arguments[i];
    if (argument.kind != Parameter::Kind::buffer || address(i) == 0) continue;
    if (origins.empty() || address(i) >= start + (opaque ? 1 : origins.back().second)) {
      start = address(i);
      origins.emplace_back(reinterpret_cast<void*>(start), 0);
    }
    argument.storage = static_cast<std::int32_t>(origins.size() - 1);
    argument.offset = address(i) - start;
    origins.back().second = std::max(origins.back().second, argument.offset + argument.bytes);
  }
  return snapshot;
}

void read_storages(const Device& device, Snapshot& snapshot) {
  DeviceState& state = *Access::state(device);
  device.synchronize();
  for (const auto& [memory, bytes] : snapshot.origins) {
    std::string& storage = snapshot.capture.storages.emplace_back(bytes, '\0');
    if (bytes != 0)
      check(state.plugin().read(state.context(), storage.data(), memory, 0, bytes), device.id());
  }
}

}  // namespace ktune::detail
