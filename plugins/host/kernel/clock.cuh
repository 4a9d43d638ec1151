// Clocks. Neither counts a GPU's cycles, but both only rise.
#pragma once

#include "maths.cuh"

typedef long clock_t;
extern "C" long clock() noexcept;

#ifdef __x86_64__
__KTUNE_YIELDING long long clock64() { return __builtin_ia32_rdtsc(); }
#else
__KTUNE_YIELDING long long clock64() { return 1000LL * clock(); }
#endif

// CUDA lets a sleep be as short as no time at all. Memory must be read again after it.
__KTUNE_YIELDING void __nanosleep(unsigned) { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
