/* An OpenCL driver that offers a platform and then fails to list its devices. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>
#include <string.h>

static cl_int platform_info(cl_platform_id platform, cl_platform_info key, size_t size, void* value,
                            size_t* needed) {
  (void)platform;
  const char* text = key == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd" : "Broken";
  if (needed != NULL) *needed = strlen(text) + 1;
  if (value != NULL && size > strlen(text)) memcpy(value, text, strlen(text) + 1);
  return CL_SUCCESS;
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint size,
                         cl_device_id* ids, cl_uint* count) {
  (void)platform, (void)type, (void)size, (void)ids, (void)count;
  return CL_OUT_OF_RESOURCES;
}

static cl_int platform_ids(cl_uint size, cl_platform_id* ids, cl_uint* count) {
  static const cl_icd_dispatch table = {.clGetPlatformInfo = platform_info,
                                        .clGetDeviceIDs = device_ids};
  static const cl_icd_dispatch* platform = &table;
  if (count != NULL) *count = 1;
  if (size > 0) *ids = (cl_platform_id)&platform;
  return CL_SUCCESS;
}

/* NOLINTNEXTLINE(readability-identifier-naming): the loader looks for this name. */
__attribute__((visibility("default"))) void* clGetExtensionFunctionAddress(const char* name) {
  if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0) return (void*)platform_ids;
  return strcmp(name, "clGetPlatformInfo") == 0 ? (void*)platform_info : NULL;
}
