// Lets a kernel be written once for CUDA, HIP and OpenCL C. The suite defines IN_OPENCL or IN_HIP.
#ifdef IN_OPENCL
#define KERNEL __kernel void
#define KERNEL_OF_64_THREADS __kernel __attribute__((reqd_work_group_size(64, 1, 1))) void
#define GLOBAL __global
#define SHARED __local
#define THREAD(axis) ((int)get_local_id(axis))
#define BLOCK(axis) ((int)get_group_id(axis))
#define THREADS(axis) ((int)get_local_size(axis))
#define BLOCKS(axis) ((int)get_num_groups(axis))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_ADD atomic_add
typedef long wide;
#else
#ifdef IN_HIP
#include <hip/hip_runtime.h>
#endif
#define KERNEL extern "C" __global__ void
#define KERNEL_OF_64_THREADS extern "C" __global__ void __launch_bounds__(64)
#define GLOBAL
#define SHARED __shared__
#define ALONG(axis, vector) ((axis) == 0 ? (int)vector.x : (axis) == 1 ? (int)vector.y : (int)vector.z)
#define THREAD(axis) ALONG(axis, threadIdx)
#define BLOCK(axis) ALONG(axis, blockIdx)
#define THREADS(axis) ALONG(axis, blockDim)
#define BLOCKS(axis) ALONG(axis, gridDim)
#define BARRIER() __syncthreads()
#define ATOMIC_ADD atomicAdd
typedef long long wide;
#endif

#define ITEM(axis) (BLOCK(axis) * THREADS(axis) + THREAD(axis))
