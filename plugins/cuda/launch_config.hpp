#pragma once

#include <cuda.h>
#include <ktune/plugin.h>

#include <array>

namespace ktune::plugin::cuda {

/// A launch and its modes, as cuLaunchKernelEx takes them.
class LaunchConfig {
 public:
  LaunchConfig(const ktune_launch& launch, void* stream) {
    config_.gridDimX = static_cast<unsigned>(launch.grid[0]);
    config_.gridDimY = static_cast<unsigned>(launch.grid[1]);
    config_.gridDimZ = static_cast<unsigned>(launch.grid[2]);
    config_.blockDimX = launch.block[0];
    config_.blockDimY = launch.block[1];
    config_.blockDimZ = launch.block[2];
    config_.sharedMemBytes = static_cast<unsigned>(launch.shared_bytes);
    config_.hStream = static_cast<CUstream>(stream);
    config_.attrs = attributes_.data();
    const ktune_launch_modes& modes = launch.modes;
    if ((modes.flags & KTUNE_LAUNCH_CLUSTER) != 0) {
      add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {modes.cluster[0], modes.cluster[1],
                                                               modes.cluster[2]};
    }
    if ((modes.flags & KTUNE_LAUNCH_COOPERATIVE) != 0)
      add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
    if ((modes.flags & KTUNE_LAUNCH_OVERLAP) != 0) {
      add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
          .programmaticStreamSerializationAllowed = 1;
    }
  }
  LaunchConfig(const LaunchConfig&) = delete;
  LaunchConfig& operator=(const LaunchConfig&) = delete;

  const CUlaunchConfig* get() const { return &config_; }

 private:
  CUlaunchAttributeValue& add(CUlaunchAttributeID id) {
    CUlaunchAttribute& attribute = attributes_[config_.numAttrs++];
    attribute.id = id;
    return attribute.value;
  }

  CUlaunchConfig config_{};
  std::array<CUlaunchAttribute, 3> attributes_{};
};

}  // namespace ktune::plugin::cuda
