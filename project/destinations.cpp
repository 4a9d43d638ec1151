#include "project/destinations.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "core/runtime/device/selection.hpp"
#include "core/work/capture/capture.hpp"

namespace ktune::detail {

namespace {

std::vector<DeviceInfo> all_usable(Toolchain& toolchain, std::optional<Precision> precision) {
  std::vector<DeviceInfo> devices = take_survey(toolchain).devices;
  std::erase_if(devices, [&](const DeviceInfo& device) {
    if (!device.failure.empty()) warn_of_passing_over(device, device.failure);
    return !device.failure.empty() || (precision && !device.has(*precision));
  });
  return devices;
}

std::vector<DeviceInfo> devices_at(Rank& rank, const Destinations& wanted,
                                   std::optional<Precision> precision, bool by_rank) {
  std::vector<DeviceInfo> devices;
  if (wanted.all_devices) devices = all_usable(rank.toolchain, precision);
  std::vector<std::string> selectors = wanted.devices;
  if (devices.empty() && selectors.empty() && wanted.targets.empty()) selectors.emplace_back();
  for (const std::string& selector : selectors) {
    devices.push_back(select_in_worker(rank.toolchain, selector, precision,
                                       by_rank ? std::optional(rank.local_rank) : std::nullopt));
  }
  return devices;
}

/// In the order of the ranks. One that has no such device only compiles, unless none has.
std::vector<RankDevice> rank_devices_for(Ranks& ranks, const Destinations& wanted,
                                         std::optional<Precision> precision) {
  std::deque<Rank>& all = ranks.all();
  std::vector<std::vector<DeviceInfo>> found(all.size());
  std::vector<std::exception_ptr> failures(all.size());
  parallel_for(all.size(), all.size(), [&](std::size_t i) {
    // The ranks of a machine would all find the same, and a GPU may take one context at a time.
    if (wanted.all_devices && wanted.devices.empty() && all[i].local_rank != 0) return;
    try {
      found[i] = devices_at(all[i], wanted, precision, ranks.is_cluster());
    } catch (const Error& error) {
      failures[i] = std::current_exception();
      if (ranks.is_cluster())
        log(Level::info, fmt::format("{} times nothing: {}", all[i].name, error.what()));
    }
  });
  std::vector<RankDevice> rank_devices;
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (DeviceInfo& device : found[i]) rank_devices.push_back({&all[i], std::move(device)});
  }
  if (rank_devices.empty() && failures.front()) std::rethrow_exception(failures.front());
  return rank_devices;
}

}  // namespace

std::string selection_like(Toolchain& toolchain, const std::string& backend,
                           const std::string& model) {
  if (!environment("KTUNE_DEVICE").empty()) return {};
  try {
    const std::vector<DeviceInfo> devices = toolchain.devices(backend_named(backend));
    const bool all_alike = std::ranges::all_of(
        devices, [&](const DeviceInfo& device) { return device.name == model; });
    const auto same = std::ranges::find(devices, model, &DeviceInfo::name);
    return all_alike || same == devices.end() ? backend : same->id;
  } catch (const Error&) {
    return {};
  }
}

std::string captured_device(Toolchain& toolchain, const std::vector<ProjectSource>& sources) {
  const auto capture_of = [](const ProjectSource& source) {
    const std::vector<DefinitionPtr>& own = source.tables.empty() ? source.steps : source.tables;
    return own.empty() ? nullptr : own.front()->capture.get();
  };
  if (sources.empty() || std::ranges::count(sources, nullptr, capture_of) != 0) return {};
  const Capture& capture = *capture_of(sources.front());
  return selection_like(toolchain, capture.backend, capture.model);
}

std::vector<Destination> resolve(Ranks& ranks, const Destinations& wanted,
                                 std::optional<Precision> precision) {
  std::vector<Destination> destinations;
  const auto add = [&](Destination next) -> Destination& {
    const auto known = std::ranges::find_if(destinations, [&](const Destination& each) {
      return each.targets.front() == next.targets.front() &&
             (!next.device || (each.device && each.device->name == next.device->name));
    });
    return known != destinations.end() ? *known : destinations.emplace_back(std::move(next));
  };
  for (const RankDevice& reached : rank_devices_for(ranks, wanted, precision)) {
    std::vector<RankDevice>& pool = add(Destination(reached.device)).rank_devices;
    if (pool.empty() && reached.rank != &ranks.own()) ranks.learn_targets(reached);
    const bool is_new = std::ranges::none_of(pool, [&](const RankDevice& known) {
      return known.device.identity == reached.device.identity;
    });
    if (pool.empty() || (is_new && ranks.is_cluster())) pool.push_back(reached);
  }
  for (const std::string& target : wanted.targets)
    add(destination_for_target(ranks.own().toolchain, target));
  return destinations;
}

}  // namespace ktune::detail
