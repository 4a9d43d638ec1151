// Stands in for <cuda_runtime.h> and its kin. The prelude has declared their device functions, so
// only the constants that they bring along are left, and the types that a structure may share with
// host code.
#pragma once

#include <float.h>
#include <stdint.h>

#include <__ktune/constants.cuh>

typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
typedef struct ihipStream_t* hipStream_t;
typedef struct ihipEvent_t* hipEvent_t;
