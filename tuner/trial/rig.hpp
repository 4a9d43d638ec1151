#pragma once

#include <future>
#include <list>
#include <memory>
#include <optional>

#include "compile/resolver.hpp"
#include "tuner/trial/comparator.hpp"
#include "tuner/trial/device_lock.hpp"

namespace ktune::detail {

/// What successive searches on one device share. Opening a context takes as long as a small search,
/// so that is done in the background and done once. For one thread at a time.
class Rig {
 public:
  /// `here` is the same device in this process, where the application has it.
  Rig(Resolver& resolver, DeviceInfo device, std::optional<Device> here = {});
  /// For devices of one model. The first is its own.
  Rig(Resolver& resolver, std::span<const Station> stations);

  Resolver& resolver() const { return resolver_; }
  const DeviceInfo& device() const { return device_; }
  const std::optional<Device>& here() const { return here_; }
  /// Whether compiles would disturb its times.
  bool is_processor() const { return device_.type == "cpu"; }
  DeviceLock& lock() { return lock_; }
  const std::string& site_name() const { return site_.name; }
  /// The other devices that share its trials.
  std::list<Rig>& partners() { return partners_; }

  /// Begins to get a worker ready, unless there is one. So do its partners.
  void warm_up();
  /// Throws WorkerLost or PluginFailure if it could not open the device.
  std::unique_ptr<Worker> take_worker();
  /// For one that no candidate has harmed.
  void give_back(std::unique_ptr<Worker> worker);

  /// Begins to compile it at the first call. It stays empty where the host should compare.
  const std::shared_future<ComparatorCode>& comparator();

 private:
  void open_worker();

  Resolver& resolver_;
  Site& site_;
  DeviceInfo device_;
  std::optional<Device> here_;
  DeviceLock lock_;
  std::future<std::unique_ptr<Worker>> worker_;
  std::shared_future<ComparatorCode> comparator_;
  std::list<Rig> partners_;
};

}  // namespace ktune::detail
