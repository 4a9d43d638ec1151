#include "tuner/trial/rig.hpp"

#include "tuner/trial/requests.hpp"

namespace ktune::detail {

Rig::Rig(Resolver& resolver, DeviceInfo device, std::optional<Device> here)
    : resolver_(resolver),
      site_(resolver.sites().home()),
      device_(std::move(device)),
      here_(std::move(here)),
      lock_(site_.toolchain, device_) {}

Rig::Rig(Resolver& resolver, std::span<const Station> stations)
    : resolver_(resolver),
      site_(*stations.front().site),
      device_(stations.front().device),
      lock_(site_.toolchain, device_) {
  for (const Station& station : stations.subspan(1))
    partners_.emplace_back(resolver, std::span(&station, 1));
}

void Rig::warm_up() {
  open_worker();
  for (Rig& partner : partners_) partner.open_worker();
}

void Rig::open_worker() {
  if (worker_.valid()) return;
  std::unique_ptr<Worker> worker =
      site_.toolchain.take_clean_worker(backend_named(device_.backend));
  worker_ = std::async(std::launch::async, [this, worker = std::move(worker)]() mutable {
    site_.toolchain.call_on(worker, &backend_named(device_.backend), OpenTrials{device_},
                            resolver_.settings().compile_timeout);
    return std::move(worker);
  });
}

std::unique_ptr<Worker> Rig::take_worker() {
  open_worker();
  return worker_.get();
}

void Rig::give_back(std::unique_ptr<Worker> worker) {
  std::promise<std::unique_ptr<Worker>> ready;
  ready.set_value(std::move(worker));
  worker_ = ready.get_future();
}

const std::shared_future<ComparatorCode>& Rig::comparator() {
  if (!comparator_.valid()) {
    comparator_ = std::async(std::launch::async, [this] {
      if (is_processor() || !resolver_.settings().compile) return ComparatorCode();
      const Processors::Turn turn(resolver_.toolchain().processors(), SIZE_MAX);
      return compile_comparator(site_.toolchain, device_.targets.front());
    });
  }
  return comparator_;
}

}  // namespace ktune::detail
