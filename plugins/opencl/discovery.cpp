#include "plugins/opencl/discovery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "plugins/opencl/pocl.hpp"

namespace ktune::plugin::opencl {
namespace {

std::vector<cl_platform_id> platforms() {
  cl_uint count = 0;
  if (api().clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) {
    throw Failure(KTUNE_ERROR_UNAVAILABLE,
                  "the OpenCL ICD loader finds no driver that loads (`ktune doctor` names any that "
                  "is broken; for the CPU, install pocl-opencl-icd)");
  }
  std::vector<cl_platform_id> ids(count);
  check(api().clGetPlatformIDs(count, ids.data(), nullptr), "list the OpenCL platforms",
        KTUNE_ERROR_UNAVAILABLE);
  return ids;
}

std::vector<cl_device_id> devices_of(cl_platform_id platform) {
  cl_uint count = 0;
  check(api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count), "list its devices");
  std::vector<cl_device_id> ids(count);
  check(api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr),
        "list its devices");
  return ids;
}

/// Devices that cannot be told apart keep their driver's order.
void insert_in_order(std::vector<Device>& list, const Device& added) {
  const auto rank = [](const Device& device) {
    return std::tie(device.limits.type, device.target, device.pci_address);
  };
  list.insert(std::ranges::upper_bound(list, rank(added), {}, rank), added);
}

std::vector<Device> discover() {
  const pocl::WritableCache cache;
  std::vector<Device> found;
  std::string problems;
  const std::vector<cl_platform_id> all = platforms();
  for (std::uint32_t position = 0; position < all.size(); ++position) {
    cl_platform_id platform = all[position];
    std::string name = "a platform";
    const auto attempt = [&](const auto& step) {
      try {
        step();
      } catch (const Failure& failure) {
        problems += fmt::format("; {}: {}", name, failure.what());
      }
    };
    std::vector<cl_device_id> ids;
    attempt([&] {
      name = query_text(api().clGetPlatformInfo, platform, CL_PLATFORM_NAME);
      ids = devices_of(platform);
    });
    for (std::uint32_t index = 0; index < ids.size(); ++index) {
      attempt([&] {
        Device device(platform, ids[index]);
        device.limits.platform_position[0] = position;
        device.limits.platform_position[1] = index;
        insert_in_order(found, device);
      });
    }
  }
  if (found.empty()) throw Failure(KTUNE_ERROR_UNAVAILABLE, "no OpenCL device works" + problems);
  return found;
}

}  // namespace

const std::vector<Device>& devices() {
  // Never destroyed, for an application's own static objects may hold contexts.
  static const auto* found = new std::vector<Device>(discover());
  return *found;
}

const Device& device_for(const std::string& target) {
  std::set<std::string> known;
  for (const Device& device : devices()) {
    if (device.target == target) return device;
    known.insert(device.target);
  }
  throw Failure(KTUNE_ERROR_UNKNOWN_TARGET,
                fmt::format("no OpenCL device here has the target \"{}\"; an OpenCL target needs "
                            "its device, and this machine has {}",
                            target, fmt::join(known, ", ")));
}

}  // namespace ktune::plugin::opencl
