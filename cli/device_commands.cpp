#include <algorithm>

#include "cli/output.hpp"

namespace ktune::cli {
namespace {

ExitStatus run_devices(const Invocation& invocation) {
  DeviceListing listing{Session().survey(), invocation.has("long")};
  if (const auto selection = invocation.text("device")) {
    const Device chosen = Device::select(*selection);
    std::erase_if(listing.survey.devices,
                  [&](const DeviceInfo& device) { return device.id != chosen.id(); });
  }
  print(invocation, listing);
  return done;
}

ExitStatus run_doctor(const Invocation& invocation) {
  const std::vector<Finding> findings = doctor(Session());
  print(invocation, findings);
  return std::ranges::count(findings, Finding::Status::failed, &Finding::status) > 0 ? failed
                                                                                     : done;
}

}  // namespace

std::vector<Command> device_commands() {
  return {
      {"devices",
       "",
       "List the devices, and each plugin with the reason if it has none.",
       {{"long,l", "", "Show all that is known of each."},
        {"device,d", "SEL", "Only the device that this selection picks."}},
       run_devices},
      {"doctor",
       "",
       "Compile and run a small kernel on every device, and say how to mend what fails.",
       {},
       run_doctor},
  };
}

}  // namespace ktune::cli
