#include "core/runtime/workers/probe.hpp"

#include <fmt/core.h>

#include <ktune/buffer.hpp>

#include "base/access.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "core/runtime/device/context.hpp"
#include "core/runtime/device/identity.hpp"

namespace ktune::detail {
namespace {

std::vector<std::int32_t> run_probe_kernel(const Device& device, const ProbeDevice& request) {
  const Module module(device, request.code);
  const Buffer<std::int32_t> values(device, request.input);
  void* handle = values.native();
  void* const argument = static_cast<void*>(&handle);
  const std::size_t size = sizeof handle;
  ktune_launch launch = to_launch({Grid(values.size() / request.block), Block(request.block)});
  launch.argument_count = 1;
  launch.arguments = &argument;
  launch.argument_sizes = &size;
  check(Access::state(device)->plugin().launch(module.function(request.symbol), &launch));
  return values.read();
}

}  // namespace

Probed probe_here(const Backend& backend, const ProbeDevice& request) {
  // A context of its own, which goes with it: an idle worker must not occupy an exclusive GPU.
  const auto device = Access::make<Device>(
      std::make_shared<DeviceState>(backend, info_like(backend, request.device)));
  Probed probed{device.free_bytes()};
  if (!request.code.empty()) probed.output = run_probe_kernel(device, request);
  return probed;
}

void for_each_device(const std::vector<DeviceInfo>& devices,
                     const std::function<void(std::size_t)>& body) {
  std::vector<std::string> identities;
  for (const DeviceInfo& device : devices) add_once(identities, device.identity);
  parallel_for(identities.size(), core_count(), [&](std::size_t hardware) {
    for (std::size_t i = 0; i < devices.size(); ++i) {
      if (devices[i].identity == identities[hardware]) body(i);
    }
  });
}

void probe_in_worker(Toolchain& toolchain, DeviceInfo& device) {
  try {
    device.free_bytes =
        toolchain.call(&backend_named(device.backend), ProbeDevice{device.index}).free_bytes;
  } catch (const WorkerLost& error) {
    device.failure = fmt::format("cannot open {}: {}", device.id, error.what());
  } catch (const Error& error) {
    device.failure = error.what();
  }
}

}  // namespace ktune::detail
