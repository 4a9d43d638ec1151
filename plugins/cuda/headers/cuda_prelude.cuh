// Comes before every CUDA source: what nvcc's own headers bring along, and NVRTC lacks.
#include <limits.h>
#include <math.h>
#include <stddef.h>

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
