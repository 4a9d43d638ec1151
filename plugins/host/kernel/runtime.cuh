// Stands in for <cuda_runtime.h> and its kin. The prelude has declared their device functions, so
// only the constants that they bring along are left.
#pragma once

#include <float.h>
#include <limits.h>
#include <stdint.h>

#ifndef INFINITY
#define INFINITY (__builtin_inff())
#endif
#ifndef NAN
#define NAN (__builtin_nanf(""))
#endif
#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif
