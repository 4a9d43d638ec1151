#include "tuner/trial/rig.hpp"

#include "tuner/trial/requests.hpp"

namespace ktune::detail {

Rig::Rig(Resolver& resolver, DeviceInfo device, std::optional<Device> here)
    : resolver_(resolver), device_(std::move(device)), here_(std::move(here)), lock_(device_) {}

void Rig::warm_up() {
  if (worker_.valid()) return;
  std::unique_ptr<Worker> worker =
      resolver_.toolchain().take_clean_worker(backend_named(device_.backend));
  worker_ = std::async(std::launch::async, [this, worker = std::move(worker)]() mutable {
    worker->call(OpenTrials{device_.index}, resolver_.settings().compile_timeout);
    return std::move(worker);
  });
}

std::unique_ptr<Worker> Rig::take_worker() {
  warm_up();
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
      return compile_comparator(resolver_.toolchain(), device_.targets.front());
    });
  }
  return comparator_;
}

}  // namespace ktune::detail
