#pragma once

#ifdef __HIP_PLATFORM_NVIDIA__
#include "plugins/hip/nvidia_platform.hpp"
#else
#include "plugins/hip/amd_platform.hpp"
#endif

namespace ktune::plugin::hip {

/// The entry points of the HIP runtime. Many are overloaded, so their parameters are spelled out.
struct Api {
  Platform platform;

#define KTUNE_BIND(member, function, ...)   \
  hipError_t (*const member)(__VA_ARGS__) = \
      KTUNE_HIP_FUNCTION(platform, hipError_t (*)(__VA_ARGS__), function)

  KTUNE_BIND(init, hipInit, unsigned);
  KTUNE_BIND(runtime_version, hipRuntimeGetVersion, int*);
  KTUNE_BIND(take_last_error, hipGetLastError);
  KTUNE_BIND(device_count, hipGetDeviceCount, int*);
  KTUNE_BIND(device_properties, hipGetDeviceProperties, hipDeviceProp_t*, int);
  KTUNE_BIND(device_attribute, hipDeviceGetAttribute, int*, hipDeviceAttribute_t, int);
  KTUNE_BIND(pci_address, hipDeviceGetPCIBusId, char*, int, int);
  KTUNE_BIND(get_device, hipGetDevice, int*);
  KTUNE_BIND(set_device, hipSetDevice, int);
  KTUNE_BIND(device_synchronize, hipDeviceSynchronize);
  KTUNE_BIND(exchange_capture_mode, hipThreadExchangeStreamCaptureMode, hipStreamCaptureMode*);
  KTUNE_BIND(get_device_cache, hipDeviceGetCacheConfig, hipFuncCache_t*);
  KTUNE_BIND(set_device_cache, hipDeviceSetCacheConfig, hipFuncCache_t);
  KTUNE_BIND(memory_info, hipMemGetInfo, size_t*, size_t*);
  KTUNE_BIND(address_range, hipMemGetAddressRange, hipDeviceptr_t*, size_t*, hipDeviceptr_t);
  KTUNE_BIND(allocate_pinned, hipHostMalloc, void**, size_t, unsigned);
  KTUNE_BIND(free_pinned, hipHostFree, void*);
  KTUNE_BIND(allocate, hipMalloc, void**, size_t);
  KTUNE_BIND(free, hipFree, void*);
  KTUNE_BIND(copy, hipMemcpy, void*, const void*, size_t, hipMemcpyKind);
  KTUNE_BIND(enqueue_copy, hipMemcpyAsync, void*, const void*, size_t, hipMemcpyKind, hipStream_t);
  KTUNE_BIND(stream_create, hipStreamCreateWithFlags, hipStream_t*, unsigned);
  KTUNE_BIND(stream_is_capturing, hipStreamIsCapturing, hipStream_t, hipStreamCaptureStatus*);
  KTUNE_BIND(capture_info, hipStreamGetCaptureInfo, hipStream_t, hipStreamCaptureStatus*,
             unsigned long long*);
  KTUNE_BIND(stream_wait_event, hipStreamWaitEvent, hipStream_t, hipEvent_t, unsigned);
  KTUNE_BIND(stream_destroy, hipStreamDestroy, hipStream_t);
  KTUNE_BIND(stream_synchronize, hipStreamSynchronize, hipStream_t);
  KTUNE_BIND(add_callback, hipStreamAddCallback, hipStream_t, hipStreamCallback_t, void*, unsigned);
  KTUNE_BIND(event_create, hipEventCreateWithFlags, hipEvent_t*, unsigned);
  KTUNE_BIND(event_destroy, hipEventDestroy, hipEvent_t);
  KTUNE_BIND(event_record, hipEventRecord, hipEvent_t, hipStream_t);
  KTUNE_BIND(event_synchronize, hipEventSynchronize, hipEvent_t);
  KTUNE_BIND(event_query, hipEventQuery, hipEvent_t);
  KTUNE_BIND(event_elapsed, hipEventElapsedTime, float*, hipEvent_t, hipEvent_t);
  KTUNE_BIND(module_load, hipModuleLoadData, hipModule_t*, const void*);
  KTUNE_BIND(module_unload, hipModuleUnload, hipModule_t);
  KTUNE_BIND(module_function, hipModuleGetFunction, hipFunction_t*, hipModule_t, const char*);
  KTUNE_BIND(module_global, hipModuleGetGlobal, hipDeviceptr_t*, size_t*, hipModule_t, const char*);
  KTUNE_BIND(function_attribute, hipFuncGetAttribute, int*, hipFunction_attribute, hipFunction_t);
  KTUNE_BIND(set_function_attribute, hipFuncSetAttribute, const void*, hipFuncAttribute, int);
  KTUNE_BIND(set_cache_config, hipFuncSetCacheConfig, const void*, hipFuncCache_t);
  KTUNE_BIND(launch, hipModuleLaunchKernel, hipFunction_t, unsigned, unsigned, unsigned, unsigned,
             unsigned, unsigned, unsigned, hipStream_t, void**, void**);
  KTUNE_BIND(resident_blocks, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, int*,
             hipFunction_t, int, size_t);
  KTUNE_BIND(begin_capture, hipStreamBeginCapture, hipStream_t, hipStreamCaptureMode);
  KTUNE_BIND(end_capture, hipStreamEndCapture, hipStream_t, hipGraph_t*);
  KTUNE_BIND(graph_instantiate, hipGraphInstantiateWithFlags, hipGraphExec_t*, hipGraph_t,
             unsigned long long);
  KTUNE_BIND(graph_launch, hipGraphLaunch, hipGraphExec_t, hipStream_t);
  KTUNE_BIND(graph_destroy, hipGraphDestroy, hipGraph_t);
  KTUNE_BIND(executable_destroy, hipGraphExecDestroy, hipGraphExec_t);

#undef KTUNE_BIND

  /// Null in the early releases of HIP 5, whose headers lack it too.
  hipError_t (*const launch_cooperative)(hipFunction_t, unsigned, unsigned, unsigned, unsigned,
                                         unsigned, unsigned, unsigned, hipStream_t, void**) =
      KTUNE_HIP_LATER_FUNCTION(platform, launch_cooperative, hipModuleLaunchCooperativeKernel);

  const char* (*const error_string)(hipError_t) = KTUNE_HIP_FUNCTION(platform,
                                                                     const char* (*)(hipError_t),
                                                                     hipGetErrorString);
};

}  // namespace ktune::plugin::hip
