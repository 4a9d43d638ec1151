#include "plugins/opencl/api.hpp"

#include "plugins/common/library.hpp"

namespace ktune::plugin::opencl {
namespace {

Api open_loader() {
  const Library loader("the OpenCL ICD loader", {"libOpenCL.so.1", "libOpenCL.so"});
  Api functions;
#define KTUNE_RESOLVE(name) functions.name = loader.require<decltype(Api::name)>(#name);
  KTUNE_OPENCL_FUNCTIONS(KTUNE_RESOLVE)
#undef KTUNE_RESOLVE
  return functions;
}

}  // namespace

const Api& api() {
  static const Api functions = open_loader();
  return functions;
}

std::string status_name(cl_int status) {
#define KTUNE_NAME(name) \
  case name:             \
    return #name;
  switch (status) {
    KTUNE_NAME(CL_DEVICE_NOT_FOUND)
    KTUNE_NAME(CL_DEVICE_NOT_AVAILABLE)
    KTUNE_NAME(CL_COMPILER_NOT_AVAILABLE)
    KTUNE_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    KTUNE_NAME(CL_OUT_OF_RESOURCES)
    KTUNE_NAME(CL_OUT_OF_HOST_MEMORY)
    KTUNE_NAME(CL_PROFILING_INFO_NOT_AVAILABLE)
    KTUNE_NAME(CL_MEM_COPY_OVERLAP)
    KTUNE_NAME(CL_BUILD_PROGRAM_FAILURE)
    KTUNE_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    KTUNE_NAME(CL_INVALID_VALUE)
    KTUNE_NAME(CL_INVALID_PLATFORM)
    KTUNE_NAME(CL_INVALID_DEVICE)
    KTUNE_NAME(CL_INVALID_CONTEXT)
    KTUNE_NAME(CL_INVALID_COMMAND_QUEUE)
    KTUNE_NAME(CL_INVALID_MEM_OBJECT)
    KTUNE_NAME(CL_INVALID_IMAGE_SIZE)
    KTUNE_NAME(CL_IMAGE_FORMAT_NOT_SUPPORTED)
    KTUNE_NAME(CL_INVALID_SAMPLER)
    KTUNE_NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET)
    KTUNE_NAME(CL_INVALID_BINARY)
    KTUNE_NAME(CL_INVALID_BUILD_OPTIONS)
    KTUNE_NAME(CL_INVALID_PROGRAM_EXECUTABLE)
    KTUNE_NAME(CL_INVALID_KERNEL_NAME)
    KTUNE_NAME(CL_INVALID_ARG_VALUE)
    KTUNE_NAME(CL_INVALID_ARG_SIZE)
    KTUNE_NAME(CL_INVALID_KERNEL_ARGS)
    KTUNE_NAME(CL_INVALID_WORK_GROUP_SIZE)
    KTUNE_NAME(CL_INVALID_WORK_ITEM_SIZE)
    KTUNE_NAME(CL_INVALID_OPERATION)
    KTUNE_NAME(CL_INVALID_BUFFER_SIZE)
    KTUNE_NAME(CL_INVALID_GLOBAL_WORK_SIZE)
    default:
      return "OpenCL error " + std::to_string(status);
  }
#undef KTUNE_NAME
}

void fail(cl_int status, const std::string& action, int code) {
  const bool no_memory =
      status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
  throw Failure(no_memory ? KTUNE_ERROR_OUT_OF_MEMORY : code,
                "cannot " + action + ": " + status_name(status));
}

}  // namespace ktune::plugin::opencl
