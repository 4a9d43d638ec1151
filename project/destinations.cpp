#include "project/destinations.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "core/runtime/device/selection.hpp"
#include "core/runtime/workers/probe.hpp"
#include "core/work/capture/capture.hpp"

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

std::vector<DeviceInfo> devices_at(Site& site, const Destinations& wanted,
                                   std::optional<Precision> precision, bool by_rank) {
  std::vector<DeviceInfo> devices;
  if (wanted.all_devices) devices = all_usable(site.toolchain, precision);
  std::vector<std::string> selectors = wanted.devices;
  if (devices.empty() && selectors.empty() && wanted.targets.empty()) selectors.emplace_back();
  for (const std::string& selector : selectors) {
    devices.push_back(select_in_worker(site.toolchain, selector, precision,
                                       by_rank ? std::optional(site.local_rank) : std::nullopt));
  }
  return devices;
}

/// In the order of the sites. One that has no such device only compiles, unless none has.
std::vector<Station> stations_for(Sites& sites, const Destinations& wanted,
                                  std::optional<Precision> precision) {
  std::deque<Site>& all = sites.all();
  std::vector<std::vector<DeviceInfo>> found(all.size());
  std::vector<std::exception_ptr> failures(all.size());
  parallel_for(all.size(), all.size(), [&](std::size_t i) {
    // The ranks of a machine would all find the same, and a GPU may take one context at a time.
    if (wanted.all_devices && wanted.devices.empty() && all[i].local_rank != 0) return;
    try {
      found[i] = devices_at(all[i], wanted, precision, sites.is_cluster());
    } catch (const Error& error) {
      failures[i] = std::current_exception();
      if (sites.is_cluster())
        log(Level::info, fmt::format("{} times nothing: {}", all[i].name, error.what()));
    }
  });
  std::vector<Station> stations;
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (DeviceInfo& device : found[i]) stations.push_back({&all[i], std::move(device)});
  }
  if (stations.empty() && failures.front()) std::rethrow_exception(failures.front());
  return stations;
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
                            std::optional<Precision> precision,
                            std::optional<std::size_t> local_rank) {
  const auto list = [&](const Backend& backend) { return toolchain.devices(backend); };
  const auto open = [&](DeviceInfo device, bool is_last) {
    // A context takes long to make. With nothing to fall back on, whoever needs one finds out.
    if (!is_last) probe_in_worker(toolchain, device);
    if (!device.failure.empty()) throw DeviceError(device.failure);
  };
  return select_device(selector, precision, {list, list, open, local_rank});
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

std::string captured_device(Toolchain& toolchain, const std::vector<ProjectSource>& sources) {
  const auto is_capture = [](const ProjectSource& source) {
    return !source.tables.empty() && source.tables.front()->capture;
  };
  if (sources.empty() || !std::ranges::all_of(sources, is_capture) ||
      !environment("KTUNE_DEVICE").empty())
    return {};
  const Capture& capture = *sources.front().tables.front()->capture;
  try {
    const std::vector<DeviceInfo> devices = toolchain.devices(backend_named(capture.backend));
    const bool all_alike = std::ranges::all_of(
        devices, [&](const DeviceInfo& device) { return device.name == capture.model; });
    const auto same = std::ranges::find(devices, capture.model, &DeviceInfo::name);
    return all_alike || same == devices.end() ? capture.backend : same->id;
  } catch (const Error&) {
    return {};
  }
}

std::vector<Destination> resolve(Sites& sites, const Destinations& wanted,
                                 std::optional<Precision> precision) {
  std::vector<Destination> destinations;
  const auto add = [&](Destination next) -> Destination& {
    const auto known = std::ranges::find_if(destinations, [&](const Destination& each) {
      return each.targets.front() == next.targets.front() &&
             (!next.device || (each.device && each.device->name == next.device->name));
    });
    return known != destinations.end() ? *known : destinations.emplace_back(std::move(next));
  };
  for (const Station& station : stations_for(sites, wanted, precision)) {
    std::vector<Station>& pool = add(Destination(station.device)).stations;
    if (pool.empty() && station.site != &sites.home()) sites.learn_targets(station);
    const bool is_new = std::ranges::none_of(pool, [&](const Station& known) {
      return known.device.identity == station.device.identity;
    });
    if (pool.empty() || (is_new && sites.is_cluster())) pool.push_back(station);
  }
  for (const std::string& target : wanted.targets)
    add(destination_for_target(sites.home().toolchain, target));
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
