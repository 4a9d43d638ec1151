#include "tuner/trial/residence.hpp"

#include <algorithm>
#include <map>

#include "core/runtime/device/context.hpp"
#include "tuner/trial/requests.hpp"

namespace ktune::detail {
namespace {

std::uint64_t ask_residence(TuningDevice& device, TuneOptions::Mode mode,
                            const CountResident& request) {
  if (const std::optional<Device>& here = device.here();
      here && mode != TuneOptions::Mode::worker) {
    const Module module(*here, request.code);
    return module.count_resident(module.function(request.symbol), request.shape);
  }
  std::unique_ptr<Worker> worker = device.take_worker();
  const std::uint64_t blocks = worker->call(request, device.time_limit());
  device.give_back(std::move(worker));
  return blocks;
}

}  // namespace

ResidenceCounter residence_counter(TuningDevice& device, TuneOptions::Mode mode) {
  using Answers = std::map<std::pair<const Build*, std::string>, std::optional<std::uint64_t>>;
  return [&device, mode, answers = Answers()](const Build& build, Shape shape) mutable {
    shape.grid = Grid();
    shape.shared_bytes = std::max(shape.shared_bytes, shape.leeway.shared_bytes);
    const auto [answer, is_new] = answers.try_emplace({&build, encode(shape)});
    try {
      if (is_new) {
        answer->second =
            ask_residence(device, mode, {build.obtained.binary->code, build.kernel->symbol, shape});
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its trial will tell what is wrong.
    }
    return answer->second;
  };
}

}  // namespace ktune::detail
