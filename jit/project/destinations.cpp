#include "jit/project/destinations.hpp"

#include <algorithm>

#include "core/base/log.hpp"
#include "core/base/process.hpp"
#include "core/device/selection.hpp"
#include "core/pool/probe.hpp"

namespace ktune::detail {

namespace {

/// One back end may tell what another cannot of the same GPU.
void share_free_memory(std::vector<DeviceInfo>& devices) {
  for (DeviceInfo& device : devices) {
    for (const DeviceInfo& twin : devices) {
      if (!device.free_bytes && device.failure.empty() && twin.free_bytes &&
          twin.identity == device.identity) {
        device.free_bytes = std::min(*twin.free_bytes, device.memory_bytes);
      }
    }
  }
}

std::vector<DeviceInfo> all_usable(Toolchain& toolchain, std::optional<Precision> precision) {
  std::vector<DeviceInfo> devices = take_survey(toolchain).devices;
  std::erase_if(devices, [&](const DeviceInfo& device) {
    if (!device.failure.empty()) warn_of_passing_over(device, device.failure);
    return !device.failure.empty() || (precision && !device.has(*precision));
  });
  return devices;
}

}  // namespace

Survey take_survey(Toolchain& toolchain) {
  const std::vector<const Backend*>& all = backends();
  Survey survey{{}, std::vector<PluginInfo>(all.size())};
  std::vector<std::vector<DeviceInfo>> listed(all.size());
  parallel_for(all.size(), all.size(), [&](std::size_t i) {
    PluginInfo& plugin = survey.plugins[i] = {all[i]->name(), all[i]->path()};
    try {
      listed[i] = toolchain.devices(*all[i]);
      plugin.usable = true;
    } catch (const Error& error) {
      plugin.reason = error.what();
    }
  });
  for (std::vector<DeviceInfo>& devices : listed)
    std::ranges::move(devices, std::back_inserter(survey.devices));
  for_each_device(survey.devices,
                  [&](std::size_t i) { probe_in_worker(toolchain, survey.devices[i]); });
  share_free_memory(survey.devices);
  for (const std::string& name : disabled_backends()) {
    survey.plugins.push_back({name, {}, false, "left out by KTUNE_DISABLE"});
  }
  return survey;
}

DeviceInfo select_in_worker(Toolchain& toolchain, std::string_view selector,
                            std::optional<Precision> precision) {
  const auto list = [&](const Backend& backend) { return toolchain.devices(backend); };
  const auto open = [&](DeviceInfo device, bool is_last) {
    // A context takes long to make. With nothing to fall back on, whoever needs one finds out.
    if (!is_last) probe_in_worker(toolchain, device);
    if (!device.failure.empty()) throw DeviceError(device.failure);
  };
  return select_device(selector, precision, {list, list, open});
}

Destination destination_for_target(Toolchain& toolchain, const std::string& target) {
  const Target& described = toolchain.target(target);
  if (described.backend->has(KTUNE_PLUGIN_COMPILES_IN_DRIVER)) {
    for (const DeviceInfo& device : toolchain.devices(*described.backend)) {
      if (device.targets.front() == described.id) return Destination(device);
    }
  }
  return Destination(described.id);
}

std::vector<Destination> resolve(Toolchain& toolchain, const Destinations& wanted) {
  std::vector<Destination> destinations;
  const auto add = [&](Destination next) {
    if (std::ranges::none_of(destinations, [&](const Destination& known) {
          return known.targets.front() == next.targets.front() &&
                 (!next.device || (known.device && known.device->name == next.device->name));
        })) {
      destinations.push_back(std::move(next));
    }
  };
  if (wanted.all_devices) {
    for (const DeviceInfo& device : all_usable(toolchain, wanted.precision))
      add(Destination(device));
  }
  for (const std::string& selector : wanted.devices)
    add(Destination(select_in_worker(toolchain, selector, wanted.precision)));
  for (const std::string& target : wanted.targets) add(destination_for_target(toolchain, target));
  if (destinations.empty()) add(Destination(select_in_worker(toolchain, {}, wanted.precision)));
  return destinations;
}

std::string finish_storing(Resolver& resolver, std::size_t failures_before) {
  Store& store = resolver.store();
  store.flush(resolver.stats().compiled == 0 ? Seconds(0.2) : Layer::usual_patience);
  if (store.overflowed()) {
    log(Level::warning,
        "the cache's cap has evicted some of what was just built; raise KTUNE_CACHE_SIZE");
  }
  const auto [failures, reason] = store.failures();
  return failures == failures_before ? "" : "the results were not stored: " + reason;
}

}  // namespace ktune::detail
