#include "jit/arguments/outline.hpp"

#include <algorithm>

#include "base/access.hpp"
#include "core/runtime/device/context.hpp"

namespace ktune::detail {

std::vector<CapturedArgument> outline_arguments(const ArgumentTrees& trees, Arguments flat) {
  std::vector<CapturedArgument> captured;
  captured.reserve(flat.size());
  for (const FlatParameter& parameter : trees.parameters()) {
    const Argument& given = flat[captured.size()];
    CapturedArgument& argument = captured.emplace_back(
        CapturedArgument{.kind = given.kind, .type = given.type, .name = parameter.name});
    if (given.kind == Parameter::Kind::value && given.data != nullptr) {
      argument.value.assign(static_cast<const char*>(given.data), given.type.size);
    } else if (given.kind == Parameter::Kind::local || given.data != nullptr) {
      argument.bytes = given.bytes;
    }
    if (parameter.place.holder >= 0 && given.kind == Parameter::Kind::buffer)
      std::fill_n(&captured[parameter.place.holder].value[parameter.place.offset],
                  parameter.place.size, 0);
  }
  return captured;
}

void lead_nowhere(CapturedArgument& pointer, std::uintptr_t address) {
  constexpr std::uintptr_t never_mapped = 65535;
  address = std::min(address, never_mapped);
  pointer.kind = Parameter::Kind::value;
  pointer.value.assign(reinterpret_cast<const char*>(&address), sizeof address);
  pointer.bytes = 0;
}

Capture blank_capture(const Device& device) {
  return {.cache_config = Access::state(device)->cache_config(),
          .backend = device.info().backend,
          .model = device.name()};
}

LoadedStorages::LoadedStorages(const Device& device, std::vector<std::string> storages,
                               std::span<const Links> links)
    : links_(links) {
  for (const std::string& contents : storages)
    addresses_.push_back(memory_.emplace_back(device, contents.size()).native());
  for (const Links& each : links) {
    if (each.storage >= 0) each.aim(storages[each.storage], addresses_[each.target]);
  }
  for (std::size_t i = 0; i < storages.size(); ++i)
    memory_[i].write(std::as_bytes(std::span(storages[i])));
}

std::string LoadedStorages::variable(const std::string& name, std::string contents) const {
  for (const Links& each : links_) {
    if (each.variable == name) each.aim(contents, addresses_[each.target]);
  }
  return contents;
}

Argument LoadedStorages::argument(const CapturedArgument& captured) const {
  if (captured.kind == Parameter::Kind::local) return Local{captured.bytes};
  Argument argument;
  if (captured.kind == Parameter::Kind::value) {
    argument.type = {captured.type.scalar, static_cast<std::uint32_t>(captured.value.size())};
    argument.data = captured.value.data();
    return argument;
  }
  if (captured.storage < 0) return nullptr;
  const Memory& whole = memory_[captured.storage];
  const std::uint64_t start = captured.offset + captured.lead;
  argument = Argument(whole);
  argument.bytes -= start;
  argument.data =
      start != 0 && Access::state(whole.device())->backend().has(KTUNE_PLUGIN_OPAQUE_MEMORY)
          ? parts_.emplace_back(whole.part(start, argument.bytes)).native()
          : static_cast<const char*>(argument.data) + start;
  return argument;
}

FlatArguments LoadedStorages::arguments(const ArgumentTrees& trees,
                                        std::span<const BoundArgument> bound) const {
  FlatArguments flat = trees.blank();
  for (std::size_t i = 0; i < flat.list.size(); ++i) {
    const BoundArgument& each = bound[i];
    trees.set(
        flat, i,
        argument(
            {each.kind, {}, each.value, each.storage, each.offset, each.bytes, {}, each.lead}));
  }
  trees.complete(flat);
  return flat;
}

}  // namespace ktune::detail
