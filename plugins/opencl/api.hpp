#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstring>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "plugins/common/failure.hpp"

// clang-format off
#define KTUNE_OPENCL_FUNCTIONS(X) \
  X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo) \
  X(clCreateContext) X(clRetainContext) X(clReleaseContext) X(clGetContextInfo) \
  X(clCreateCommandQueue) X(clRetainCommandQueue) X(clReleaseCommandQueue) \
  X(clGetCommandQueueInfo) X(clFlush) X(clFinish) \
  X(clCreateBuffer) X(clReleaseMemObject) \
  X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) X(clEnqueueCopyBuffer) \
  X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram) \
  X(clGetProgramInfo) X(clGetProgramBuildInfo) X(clReleaseProgram) \
  X(clCreateKernel) X(clGetKernelInfo) X(clGetKernelWorkGroupInfo) X(clReleaseKernel) \
  X(clSetKernelArg) X(clEnqueueNDRangeKernel) \
  X(clWaitForEvents) X(clGetEventProfilingInfo) X(clReleaseEvent) \
  X(clEnqueueMarkerWithWaitList) X(clEnqueueBarrierWithWaitList) X(clGetEventInfo) \
  X(clCreateUserEvent) X(clCreateSubBuffer) X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject) \
  X(clGetMemObjectInfo) X(clCreateImage) X(clGetImageInfo) \
  X(clEnqueueReadImage) X(clEnqueueWriteImage) \
  X(clGetSupportedImageFormats) X(clCreateSampler) X(clReleaseSampler)
// clang-format on

namespace ktune::plugin::opencl {

/// The functions of the ICD loader.
struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a declarator.
#define KTUNE_DECLARE(name) decltype(&::name) name = nullptr;
  KTUNE_OPENCL_FUNCTIONS(KTUNE_DECLARE)
#undef KTUNE_DECLARE
};

/// Opens the loader on the first call, or fails as KTUNE_ERROR_UNAVAILABLE.
const Api& api();

/// Such as "CL_INVALID_VALUE".
std::string status_name(cl_int status);

/// Fails as `code`, or as KTUNE_ERROR_OUT_OF_MEMORY if the status says so.
[[noreturn]] void fail(cl_int status, const std::string& action, int code);

/// `action` completes "cannot ...".
inline void check(cl_int status, const char* action, int code = KTUNE_ERROR_INTERNAL) {
  if (status != CL_SUCCESS) fail(status, action, code);
}

struct Release {
  void operator()(cl_context context) const { api().clReleaseContext(context); }
  void operator()(cl_command_queue queue) const { api().clReleaseCommandQueue(queue); }
  void operator()(cl_mem memory) const { api().clReleaseMemObject(memory); }
  void operator()(cl_program program) const { api().clReleaseProgram(program); }
  void operator()(cl_kernel kernel) const { api().clReleaseKernel(kernel); }
  void operator()(cl_event event) const { api().clReleaseEvent(event); }
};

/// One reference to an OpenCL object.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls a clGet...Info function, whose last three arguments are left out, for one value.
template <class T, class Getter, class... Subject>
T query(Getter getter, Subject... subject) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a handle.
  check(getter(subject..., sizeof(T), &value, nullptr), "query the OpenCL driver");
  return value;
}

template <class T, class Getter, class... Subject>
std::vector<T> query_list(Getter getter, Subject... subject) {
  std::size_t bytes = 0;
  check(getter(subject..., 0, nullptr, &bytes), "query the OpenCL driver");
  std::vector<T> values(bytes / sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  if (bytes > 0)
    check(getter(subject..., bytes, values.data(), nullptr), "query the OpenCL driver");
  return values;
}

/// Without the blanks that some drivers put around it.
template <class Getter, class... Subject>
std::string query_text(Getter getter, Subject... subject) {
  const std::vector<char> letters = query_list<char>(getter, subject...);
  std::string text(letters.begin(), letters.end());
  text.resize(std::strlen(text.c_str()));
  text.erase(text.find_last_not_of(" \t\n") + 1);
  return text.erase(0, text.find_first_not_of(" \t\n"));
}

}  // namespace ktune::plugin::opencl
