#include "core/device/selection.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace ktune::detail {
namespace {

DeviceInfo fastest(const std::vector<DeviceInfo>& devices) {
  return *std::ranges::max_element(devices, {}, &DeviceInfo::gflops);
}

DeviceInfo first_available(const DeviceLister& list) {
  std::string reasons;
  for (const Backend* backend : backends()) {
    try {
      return fastest(list(*backend));
    } catch (const Error& error) {
      reasons += fmt::format("\n  {}: {}", backend->name(), error.what());
    }
  }
  throw DeviceError("there is no device" + (reasons.empty() ? ": no plugin is enabled" : reasons));
}

DeviceInfo named(const std::string& selector, const DeviceLister& list) {
  const std::size_t colon = selector.find(':');
  const std::vector<DeviceInfo> devices = list(backend_named(selector.substr(0, colon)));
  if (colon == std::string::npos) return fastest(devices);
  std::vector<std::string> present;
  for (const DeviceInfo& device : devices) {
    if (selector.substr(colon + 1) == std::to_string(device.index)) return device;
    present.push_back(fmt::format("{} ({})", device.id, device.name));
  }
  throw InputError("there is only " + join(present));
}

}  // namespace

DeviceInfo select_device(std::string_view selector, const DeviceLister& list) {
  const bool from_environment = trim(selector).empty();
  const std::string wanted(
      trim(from_environment ? environment("KTUNE_DEVICE") : std::string(selector)));
  if (wanted.empty()) return first_available(list);
  try {
    return named(lower_case(wanted), list);
  } catch (const Error& error) {
    throw InputError(fmt::format("no device matches {}\"{}\": {}",
                                 from_environment ? "KTUNE_DEVICE=" : "", wanted, error.what()));
  }
}

}  // namespace ktune::detail
