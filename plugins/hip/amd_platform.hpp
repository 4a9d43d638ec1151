#pragma once

// What the device code needs to know of AMD's runtime. nvidia_platform.hpp is its twin.

#include <hip/hip_runtime_api.h>
#include <unistd.h>

#include "plugins/common/failure.hpp"
#include "plugins/common/library.hpp"
#include "plugins/hip/target.hpp"
#include "plugins/hip/toolkit.hpp"

namespace ktune::plugin::hip {

class Platform {
 public:
  static constexpr const char* vendor = "AMD";
  /// A dispatch counts the work items of each dimension in 32 bits.
  static constexpr uint64_t max_items = UINT32_MAX;

  static gpu::Strings targets(const hipDeviceProp_t& device) {
    return Architecture(device.gcnArchName).loadable_targets();
  }
  /// AMD's L1 cache and local data share are separate memories of fixed sizes.
  static uint32_t features(const hipDeviceProp_t& /*device*/) {
    return KTUNE_DEVICE_HAS_REGISTER_CAP | KTUNE_DEVICE_HAS_HALF | KTUNE_DEVICE_HAS_DOUBLE |
           KTUNE_DEVICE_HAS_ATOMICS64;
  }
  static uint64_t shared_bytes(const hipDeviceProp_t& device, int /*ordinal*/) {
    return device.sharedMemPerBlock;
  }
  static int flops_per_cycle(const hipDeviceProp_t& device) {
    // With wavefronts of 32, HIP counts a pair of compute units as one multiprocessor.
    return device.warpSize == 32 ? 256 : 128;
  }

  const Library library{"the HIP runtime", candidates()};

 private:
  static gpu::Strings candidates() {
    // Merely loading the runtime can bring in an LLVM that clashes with an OpenCL driver's.
    if (access("/dev/kfd", F_OK) != 0 && access("/dev/dxg", F_OK) != 0) {
      throw Failure(KTUNE_ERROR_UNAVAILABLE, "there is no AMD GPU driver (/dev/kfd is absent)");
    }
    // The headers' own release comes first. Going by name finds the application's copy, if any.
    gpu::Strings names{"libamdhip64.so." + std::to_string(HIP_VERSION_MAJOR), "libamdhip64.so.7",
                       "libamdhip64.so.6", "libamdhip64.so.5"};
    if (std::string path = rocm().find_library(names); !path.empty()) names.push_back(path);
    return names;
  }
};

}  // namespace ktune::plugin::hip

// The second step lets HIP 6 rename a function with a macro, as it does where a structure changed.
#define KTUNE_HIP_NAME(function) #function
/// The address of a HIP function. The cast has the compiler check `Type` against the header.
#define KTUNE_HIP_FUNCTION(platform, Type, function) \
  (platform).library.require<decltype(static_cast<Type>(&::function))>(KTUNE_HIP_NAME(function))
