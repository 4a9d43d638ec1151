// Stands in for <cuComplex.h> and <hip/hip_complex.h>.
#pragma once

// clang-format off
// A quotient is scaled by the divisor's larger part first, so that no square overflows.
#define __KTUNE_COMPLEX(prefix, Complex, T, f) \
  typedef T##2 Complex; \
  inline Complex make_##Complex(T real, T imaginary) { return {real, imaginary}; } \
  inline T prefix##Creal##f(Complex z) { return z.x; } \
  inline T prefix##Cimag##f(Complex z) { return z.y; } \
  inline T prefix##Cabs##f(Complex z) { return __builtin_hypot##f(z.x, z.y); } \
  inline Complex prefix##Conj##f(Complex z) { return {z.x, -z.y}; } \
  inline Complex prefix##Cadd##f(Complex a, Complex b) { return {a.x + b.x, a.y + b.y}; } \
  inline Complex prefix##Csub##f(Complex a, Complex b) { return {a.x - b.x, a.y - b.y}; } \
  inline Complex prefix##Cmul##f(Complex a, Complex b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; } \
  inline Complex prefix##Cfma##f(Complex a, Complex b, Complex c) { return prefix##Cadd##f(prefix##Cmul##f(a, b), c); } \
  inline Complex prefix##Cdiv##f(Complex a, Complex b) { \
    const T scale = __builtin_fmax##f(__builtin_fabs##f(b.x), __builtin_fabs##f(b.y)); \
    const T x = b.x / scale, y = b.y / scale, square = x * x + y * y; \
    const Complex scaled = prefix##Cmul##f({a.x / scale, a.y / scale}, {x, -y}); \
    return {scaled.x / square, scaled.y / square}; \
  }
#define __KTUNE_COMPLEXES(prefix) \
  __KTUNE_COMPLEX(prefix, prefix##FloatComplex, float, f) \
  __KTUNE_COMPLEX(prefix, prefix##DoubleComplex, double, ) \
  typedef float2 prefix##Complex; \
  inline float2 make_##prefix##Complex(float real, float imaginary) { return {real, imaginary}; } \
  inline float2 prefix##ComplexDoubleToFloat(double2 z) { return {float(z.x), float(z.y)}; } \
  inline double2 prefix##ComplexFloatToDouble(float2 z) { return {z.x, z.y}; }

__KTUNE_COMPLEXES(cu)
__KTUNE_COMPLEXES(hip)
inline float hipCsqabsf(float2 z) { return z.x * z.x + z.y * z.y; }
inline double hipCsqabs(double2 z) { return z.x * z.x + z.y * z.y; }
// clang-format on
