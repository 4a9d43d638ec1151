/* An OpenCL layer that makes any driver refuse work-groups of more than 96, and go on stating its
 * own limit. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <string.h>

static cl_icd_dispatch own;
static const cl_icd_dispatch* next;

static cl_int enqueue(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                      const size_t* offset, const size_t* items, const size_t* block,
                      cl_uint awaited_count, const cl_event* awaited, cl_event* event) {
  size_t threads = 1;
  for (cl_uint axis = 0; axis < dimensions; ++axis) threads *= block[axis];
  if (threads > 96) return CL_INVALID_WORK_GROUP_SIZE;
  return next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, items, block,
                                      awaited_count, awaited, event);
}

/* NOLINTBEGIN(readability-identifier-naming): the loader looks for these names. */
__attribute__((visibility("default"))) cl_int clGetLayerInfo(cl_layer_info key, size_t size,
                                                             void* value, size_t* needed) {
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (key != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (needed != NULL) *needed = sizeof version;
  if (value != NULL && size >= sizeof version) memcpy(value, &version, sizeof version);
  return CL_SUCCESS;
}

__attribute__((visibility("default"))) cl_int clInitLayer(cl_uint count,
                                                          const cl_icd_dispatch* target,
                                                          cl_uint* own_count,
                                                          const cl_icd_dispatch** own_table) {
  const cl_uint known = sizeof own / sizeof(void*);
  next = target;
  own.clEnqueueNDRangeKernel = enqueue;
  *own_count = count < known ? count : known;
  *own_table = &own;
  return CL_SUCCESS;
}
/* NOLINTEND(readability-identifier-naming) */
