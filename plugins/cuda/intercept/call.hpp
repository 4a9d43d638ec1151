#pragma once

#include "plugins/common/intercept/launch.hpp"
#include "plugins/cuda/intercept/api.hpp"

namespace ktune::plugin::cuda {

/// The driver's functions that launch a kernel.
inline constexpr CUpti_CallbackId launch_calls[] = {
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz};

/// The arguments of any of those. It points into them.
struct LaunchCall {
  LaunchCall(CUpti_CallbackId id, const void* arguments);

  /// Lays out the kernel's arguments as it gets them.
  void pack(const std::vector<intercept::Slot>& slots, std::string& bytes) const;
  void add_modes(intercept::Launch& launch) const;

  CUfunction function = nullptr;
  intercept::Geometry geometry;
  CUstream stream = nullptr;
  void** parameters = nullptr;
  void** extra = nullptr;
  bool is_cooperative = false;
  const CUlaunchConfig* config = nullptr;
};

}  // namespace ktune::plugin::cuda
