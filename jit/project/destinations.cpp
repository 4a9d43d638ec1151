#include "jit/project/destinations.hpp"

#include <algorithm>

#include "core/base/log.hpp"
#include "core/base/process.hpp"
#include "core/device/selection.hpp"

namespace ktune::detail {

Survey take_survey(Toolchain& toolchain) {
  const std::vector<const Backend*>& all = backends();
  Survey survey{{}, std::vector<PluginInfo>(all.size())};
  parallel_for(all.size(), all.size(), [&](std::size_t i) {
    PluginInfo& plugin = survey.plugins[i] = {all[i]->name(), all[i]->path()};
    try {
      plugin.usable = !toolchain.devices(*all[i]).empty();
    } catch (const Error& error) {
      plugin.reason = error.what();
    }
  });
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!survey.plugins[i].usable) continue;
    for (DeviceInfo& device : toolchain.devices(*all[i]))
      survey.devices.push_back(std::move(device));
  }
  for (const std::string& name : disabled_backends()) {
    survey.plugins.push_back({name, {}, false, "left out by KTUNE_DISABLE"});
  }
  return survey;
}

DeviceInfo select_in_worker(Toolchain& toolchain, std::string_view selector) {
  return select_device(selector,
                       [&](const Backend& backend) { return toolchain.devices(backend); });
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
    for (const DeviceInfo& device : take_survey(toolchain).devices) add(Destination(device));
  }
  for (const std::string& selector : wanted.devices)
    add(Destination(select_in_worker(toolchain, selector)));
  for (const std::string& target : wanted.targets) add(destination_for_target(toolchain, target));
  if (destinations.empty()) add(Destination(select_in_worker(toolchain, {})));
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
