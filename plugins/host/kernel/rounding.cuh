// Arithmetic and conversions that round toward zero, up or down. intrinsics.cuh rounds to nearest.
#pragma once

#include "exact.cuh"

// clang-format off
#define __KTUNE_DIRECTED(real, name, mode, parameters, function, ...) \
  __KTUNE_YIELDING real name##_##mode parameters { \
    return __ktune::function(__ktune::format_of(real()), __ktune::Rounding::mode, __VA_ARGS__); \
  }
#define __KTUNE_DIRECTED_REAL(real, letter, mode) \
  __KTUNE_DIRECTED(real, __##letter##add, mode, (real x, real y), rounded_fma, x, 1, y) \
  __KTUNE_DIRECTED(real, __##letter##sub, mode, (real x, real y), rounded_fma, x, 1, -y) \
  __KTUNE_DIRECTED(real, __##letter##mul, mode, (real x, real y), rounded_product, x, y) \
  __KTUNE_DIRECTED(real, __##letter##div, mode, (real x, real y), rounded_quotient, x, y) \
  __KTUNE_DIRECTED(real, __##letter##rcp, mode, (real x), rounded_quotient, 1, x) \
  __KTUNE_DIRECTED(real, __##letter##sqrt, mode, (real x), rounded_root, x) \
  __KTUNE_DIRECTED(real, __ll2##real, mode, (long long x), round_to, __ktune::exact_whole(x)) \
  __KTUNE_DIRECTED(real, __ull2##real, mode, (__ktune::Wide x), round_to, __ktune::exact_whole(x))
#define __KTUNE_DIRECTION(mode) \
  __KTUNE_DIRECTED_REAL(float, f, mode) __KTUNE_DIRECTED_REAL(double, d, mode) \
  __KTUNE_DIRECTED(double, __fma, mode, (double x, double y, double z), rounded_fma, x, y, z) \
  __KTUNE_DIRECTED(float, __fmaf, mode, (float x, float y, float z), rounded_fma, x, y, z) \
  __KTUNE_DIRECTED(float, __fmaf_ieee, mode, (float x, float y, float z), rounded_fma, x, y, z) \
  __KTUNE_DIRECTED(float, __double2float, mode, (double x), round_to, x) \
  __KTUNE_DIRECTED(float, __int2float, mode, (int x), round_to, double(x)) \
  __KTUNE_DIRECTED(float, __uint2float, mode, (unsigned x), round_to, double(x))
__KTUNE_DIRECTION(rz) __KTUNE_DIRECTION(ru) __KTUNE_DIRECTION(rd)
    // clang-format on
