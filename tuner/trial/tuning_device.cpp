#include "tuner/trial/tuning_device.hpp"

#include "tuner/trial/requests.hpp"

namespace ktune::detail {

TuningDevice::TuningDevice(const Settings& settings, Site& home, DeviceInfo device,
                           std::optional<Device> here)
    : settings_(settings),
      processors_(home.toolchain.processors()),
      site_(home),
      device_(std::move(device)),
      here_(std::move(here)),
      lock_(site_.toolchain, device_) {}

TuningDevice::TuningDevice(const Settings& settings, Processors& processors,
                           std::span<const Station> stations)
    : settings_(settings),
      processors_(processors),
      site_(*stations.front().site),
      device_(stations.front().device),
      lock_(site_.toolchain, device_) {
  for (const Station& station : stations.subspan(1))
    partners_.emplace_back(settings, processors, std::span(&station, 1));
}

void TuningDevice::warm_up() {
  open_worker();
  for (TuningDevice& partner : partners_) partner.open_worker();
}

void TuningDevice::open_worker() {
  if (worker_.valid()) return;
  std::unique_ptr<Worker> worker =
      site_.toolchain.take_clean_worker(backend_named(device_.backend));
  worker_ = std::async(std::launch::async, [this, worker = std::move(worker)]() mutable {
    site_.toolchain.call_on(worker, &backend_named(device_.backend), OpenTrials{device_},
                            time_limit());
    return std::move(worker);
  });
}

std::unique_ptr<Worker> TuningDevice::take_worker() {
  open_worker();
  return worker_.get();
}

void TuningDevice::give_back(std::unique_ptr<Worker> worker) {
  std::promise<std::unique_ptr<Worker>> ready;
  ready.set_value(std::move(worker));
  worker_ = ready.get_future();
}

const std::shared_future<ComparatorCode>& TuningDevice::comparator() {
  if (!comparator_.valid()) {
    comparator_ = std::async(std::launch::async, [this] {
      if (is_processor() || !settings_.compile) return ComparatorCode();
      const Processors::Turn turn(processors_, SIZE_MAX);
      return compile_comparator(site_.toolchain, device_.targets.front());
    });
  }
  return comparator_;
}

}  // namespace ktune::detail
