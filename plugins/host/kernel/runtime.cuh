// Stands in for <cuda_runtime.h> and its kin. The prelude has declared their device functions, so
// only the constants that they bring along are left.
#pragma once

#include <float.h>
#include <stdint.h>

#include <__ktune/constants.cuh>
