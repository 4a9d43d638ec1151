#pragma once

#include <cuda.h>
#include <cupti.h>

#include <stdexcept>

#include "plugins/common/library.hpp"

namespace ktune::plugin::cuda {

// NOLINTBEGIN(bugprone-macro-parentheses): `member` is being declared.
#define KTUNE_BIND(member, function, version) \
  decltype(&::function) member = library.require<decltype(&::function)>(#function version)
// NOLINTEND(bugprone-macro-parentheses)

/// What the interceptor needs of libcuda, which it has since CUDA 12.5.
struct InterceptedDriver {
  Library library{"the NVIDIA driver", {"libcuda.so.1"}};

  KTUNE_BIND(error_string, cuGetErrorString, "");
  KTUNE_BIND(context_device, cuCtxGetDevice, "");
  KTUNE_BIND(device_name, cuDeviceGetName, "");
  KTUNE_BIND(kernel_function, cuKernelGetFunction, "");
  KTUNE_BIND(function_module, cuFuncGetModule, "");
  KTUNE_BIND(parameter_info, cuFuncGetParamInfo, "");
  KTUNE_BIND(module_global, cuModuleGetGlobal, "_v2");
  KTUNE_BIND(address_range, cuMemGetAddressRange, "_v2");
  KTUNE_BIND(pointer_attribute, cuPointerGetAttribute, "");
  KTUNE_BIND(enqueue_copy, cuMemcpyAsync, "");
  KTUNE_BIND(stream_create, cuStreamCreate, "");
  KTUNE_BIND(stream_destroy, cuStreamDestroy, "_v2");
  KTUNE_BIND(stream_synchronize, cuStreamSynchronize, "");
  KTUNE_BIND(stream_is_capturing, cuStreamIsCapturing, "");
  KTUNE_BIND(event_create, cuEventCreate, "");
  KTUNE_BIND(event_destroy, cuEventDestroy, "_v2");
  KTUNE_BIND(event_query, cuEventQuery, "");
  CUresult (*record_context)(CUcontext, CUevent) =
      library.require<decltype(record_context)>("cuCtxRecordEvent");

  /// Throws, with `what` in front of the driver's words.
  void check(CUresult result, const char* what) const {
    const char* text = "an unknown error";
    if (result == CUDA_SUCCESS) return;
    error_string(result, &text);
    throw std::runtime_error(std::string(what) + ": " + text);
  }
};

struct Cupti {
  Library library{"CUPTI", {environment("KTUNE_CUPTI")}};

  KTUNE_BIND(result_string, cuptiGetResultString, "");
  KTUNE_BIND(subscribe, cuptiSubscribe, "");
  KTUNE_BIND(enable_callback, cuptiEnableCallback, "");
  KTUNE_BIND(register_buffers, cuptiActivityRegisterCallbacks, "");
  KTUNE_BIND(enable_activity, cuptiActivityEnable, "");
  KTUNE_BIND(disable_activity, cuptiActivityDisable, "");
  KTUNE_BIND(next_record, cuptiActivityGetNextRecord, "");
  KTUNE_BIND(flush, cuptiActivityFlushAll, "");

  void check(CUptiResult result) const {
    const char* text = "an unknown error";
    if (result == CUPTI_SUCCESS) return;
    result_string(result, &text);
    throw std::runtime_error(std::string("CUPTI, which serves one tool at a time, answers ") +
                             text);
  }
};

#undef KTUNE_BIND

}  // namespace ktune::plugin::cuda
