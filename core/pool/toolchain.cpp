#include "core/pool/toolchain.hpp"

#include <fmt/core.h>

namespace ktune::detail {
namespace {

/// A driver that takes longer than this to start is taken to hang.
constexpr Seconds driver_time_limit{90};

}  // namespace

TargetInfo describe_target(const Backend& backend, const std::string& name) {
  TargetInfo described;
  check(backend.table().describe_target(
      name.c_str(), &described, [](void* user, const ktune_target_info* info) {
        const auto text = [](const char* given) { return given == nullptr ? "" : given; };
        *static_cast<TargetInfo*>(user) = {text(info->name), text(info->compiler),
                                           text(info->predefines)};
      }));
  return described;
}

Toolchain::Lease::Lease(Toolchain& pool, const Backend* served) : owner(pool), backend(served) {
  {
    const std::scoped_lock lock(owner.mutex_);
    while (auto idle = owner.idle_.extract(backend)) {
      if (!idle.mapped()->ready()) continue;
      worker = std::move(idle.mapped());
      return;
    }
  }
  worker = owner.start(backend);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
Toolchain::Lease::~Lease() {
  if (!worker->ready()) return;
  const std::scoped_lock lock(owner.mutex_);
  owner.idle_.emplace(backend, std::move(worker));
}

const Target& Toolchain::target(const std::string& id) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = targets_.find(id); known != targets_.end()) return known->second;
  }
  const std::size_t colon = id.find(':');
  if (colon == std::string::npos || colon + 1 == id.size()) {
    throw InputError(
        fmt::format("\"{}\" is not a target such as cuda:sm_90, hip:gfx90a or host:x86-64-v3", id));
  }
  Target target;
  try {
    const Backend& backend = backend_named(id.substr(0, colon));
    const std::string name = id.substr(colon + 1);
    const bool opens_driver =
        backend.has(KTUNE_PLUGIN_COMPILES_IN_DRIVER) && !backend.driver_is_open();
    target = {opens_driver || is_remote()
                  ? Lease(*this, &backend).worker->call(DescribeTarget{name}, driver_time_limit)
                  : describe_target(backend, name),
              &backend};
    target.id = backend.name() + ':' + target.name;
  } catch (const Error& error) {
    throw InputError(fmt::format("cannot use the target {}: {}", id, error.what()));
  }
  const std::scoped_lock lock(mutex_);
  return targets_.try_emplace(id, std::move(target)).first->second;
}

void Toolchain::adopt(const Target& target) {
  const std::scoped_lock lock(mutex_);
  targets_.try_emplace(target.id, target);
}

std::vector<DeviceInfo> Toolchain::devices(const Backend& backend) {
  std::unique_lock lock(mutex_);
  if (!listings_.contains(&backend)) {
    lock.unlock();
    Listing listing;
    try {
      listing.devices = Lease(*this, &backend).worker->call(ListDevices{}, driver_time_limit);
    } catch (const Error& error) {
      listing.reason = error.what();
    }
    lock.lock();
    listings_.emplace(&backend, std::move(listing));
  }
  const Listing& listing = listings_.at(&backend);
  if (listing.devices.empty()) throw DeviceError(listing.reason);
  return listing.devices;
}

std::unique_ptr<Worker> Toolchain::take_clean_worker(const Backend& backend) {
  {
    const std::scoped_lock lock(mutex_);
    for (auto [idle, end] = idle_.equal_range(&backend); idle != end; ++idle) {
      if (idle->second->ready() && !idle->second->has_compiled())
        return std::move(idle_.extract(idle).mapped());
    }
  }
  return start(&backend);
}

void Toolchain::stop_idle_workers() {
  const std::scoped_lock lock(mutex_);
  idle_.clear();
}

}  // namespace ktune::detail
