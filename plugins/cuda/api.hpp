#pragma once

#include <cuda.h>

#include "plugins/common/library.hpp"

namespace ktune::plugin::cuda {

/// The entry points of libcuda. Each is found under a fixed versioned name, not the one that
/// cuda.h prefers, so a plugin built with a new toolkit works with an older driver.
struct Api {
  Library library{"the NVIDIA driver", {"libcuda.so.1"}};

// NOLINTBEGIN(bugprone-macro-parentheses): `member` is being declared.
#define KTUNE_BIND(member, function, version) \
  decltype(&::function) member = library.require<decltype(&::function)>(#function version)
  // NOLINTEND(bugprone-macro-parentheses)

  KTUNE_BIND(init, cuInit, "");
  KTUNE_BIND(driver_version, cuDriverGetVersion, "");
  KTUNE_BIND(error_name, cuGetErrorName, "");
  KTUNE_BIND(error_string, cuGetErrorString, "");
  KTUNE_BIND(device_count, cuDeviceGetCount, "");
  KTUNE_BIND(device_get, cuDeviceGet, "");
  KTUNE_BIND(device_name, cuDeviceGetName, "");
  KTUNE_BIND(device_attribute, cuDeviceGetAttribute, "");
  KTUNE_BIND(device_memory, cuDeviceTotalMem, "_v2");
  KTUNE_BIND(retain_primary, cuDevicePrimaryCtxRetain, "");
  KTUNE_BIND(release_primary, cuDevicePrimaryCtxRelease, "_v2");
  KTUNE_BIND(get_current, cuCtxGetCurrent, "");
  KTUNE_BIND(set_current, cuCtxSetCurrent, "");
  KTUNE_BIND(context_device, cuCtxGetDevice, "");
  KTUNE_BIND(context_synchronize, cuCtxSynchronize, "");
  KTUNE_BIND(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, "");
  KTUNE_BIND(get_context_cache, cuCtxGetCacheConfig, "");
  KTUNE_BIND(set_context_cache, cuCtxSetCacheConfig, "");
  KTUNE_BIND(memory_info, cuMemGetInfo, "_v2");
  KTUNE_BIND(address_range, cuMemGetAddressRange, "_v2");
  KTUNE_BIND(allocate_pinned, cuMemHostAlloc, "");
  KTUNE_BIND(free_pinned, cuMemFreeHost, "");
  KTUNE_BIND(allocate, cuMemAlloc, "_v2");
  KTUNE_BIND(free, cuMemFree, "_v2");
  KTUNE_BIND(copy_to_device, cuMemcpyHtoD, "_v2");
  KTUNE_BIND(copy_to_host, cuMemcpyDtoH, "_v2");
  KTUNE_BIND(copy_within_device, cuMemcpyDtoD, "_v2");
  KTUNE_BIND(enqueue_to_device, cuMemcpyHtoDAsync, "_v2");
  KTUNE_BIND(enqueue_to_host, cuMemcpyDtoHAsync, "_v2");
  KTUNE_BIND(enqueue_within_device, cuMemcpyDtoDAsync, "_v2");
  KTUNE_BIND(stream_is_capturing, cuStreamIsCapturing, "");
  KTUNE_BIND(stream_wait_event, cuStreamWaitEvent, "");
  KTUNE_BIND(stream_create, cuStreamCreate, "");
  KTUNE_BIND(stream_destroy, cuStreamDestroy, "_v2");
  KTUNE_BIND(stream_synchronize, cuStreamSynchronize, "");
  KTUNE_BIND(stream_context, cuStreamGetCtx, "");
  KTUNE_BIND(launch_host_function, cuLaunchHostFunc, "");
  KTUNE_BIND(event_create, cuEventCreate, "");
  KTUNE_BIND(event_destroy, cuEventDestroy, "_v2");
  KTUNE_BIND(event_record, cuEventRecord, "");
  KTUNE_BIND(event_synchronize, cuEventSynchronize, "");
  KTUNE_BIND(event_query, cuEventQuery, "");
  KTUNE_BIND(event_elapsed, cuEventElapsedTime, "");
  KTUNE_BIND(module_load, cuModuleLoadDataEx, "");
  KTUNE_BIND(module_unload, cuModuleUnload, "");
  KTUNE_BIND(module_function, cuModuleGetFunction, "");
  KTUNE_BIND(module_global, cuModuleGetGlobal, "_v2");
  KTUNE_BIND(function_attribute, cuFuncGetAttribute, "");
  KTUNE_BIND(set_function_attribute, cuFuncSetAttribute, "");
  KTUNE_BIND(set_cache_config, cuFuncSetCacheConfig, "");
  KTUNE_BIND(launch, cuLaunchKernel, "");
  KTUNE_BIND(resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor, "");
  KTUNE_BIND(begin_capture, cuStreamBeginCapture, "_v2");
  KTUNE_BIND(end_capture, cuStreamEndCapture, "");
  KTUNE_BIND(graph_instantiate, cuGraphInstantiateWithFlags, "");
  KTUNE_BIND(graph_launch, cuGraphLaunch, "");
  KTUNE_BIND(graph_destroy, cuGraphDestroy, "");
  KTUNE_BIND(executable_destroy, cuGraphExecDestroy, "");
  KTUNE_BIND(texture_create, cuTexObjectCreate, "");
  KTUNE_BIND(texture_destroy, cuTexObjectDestroy, "");

#undef KTUNE_BIND

  /// Later versions of this function take more, and a new cuda.h declares only those.
  CUresult (*capture_info)(CUstream, CUstreamCaptureStatus*, cuuint64_t* id) =
      library.require<decltype(capture_info)>("cuStreamGetCaptureInfo");
  /// These two are null before CUDA 11.8.
  decltype(&::cuLaunchKernelEx) launch_with_modes =
      library.find<decltype(launch_with_modes)>("cuLaunchKernelEx");
  decltype(&::cuOccupancyMaxActiveClusters) resident_clusters =
      library.find<decltype(resident_clusters)>("cuOccupancyMaxActiveClusters");
  /// Null before CUDA 12.0, whose cuda.h is also the first to have the enumerations for its ints.
  CUresult (*encode_tensor_map)(void* map, int type, uint32_t axes, void* address,
                                const uint64_t* extent, const uint64_t* stride, const uint32_t* box,
                                const uint32_t* step, int interleave, int swizzle, int promotion,
                                int fill) =
      library.find<decltype(encode_tensor_map)>("cuTensorMapEncodeTiled");
  /// Null before CUDA 12.0.
  CUresult (*stream_id)(CUstream, unsigned long long* id) =
      library.find<decltype(stream_id)>("cuStreamGetId");
  /// Null before CUDA 12.4.
  CUresult (*parameter_info)(CUfunction, size_t index, size_t* offset, size_t* size) =
      library.find<decltype(parameter_info)>("cuFuncGetParamInfo");
};

}  // namespace ktune::plugin::cuda
