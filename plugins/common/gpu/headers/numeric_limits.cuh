// <limits> for the built-in types. Other types are refused, not given zeros.
#ifndef __KTUNE_NUMERIC_LIMITS
#define __KTUNE_NUMERIC_LIMITS

#include <float.h>
#include <math.h>

namespace std {

template <class _Type>
struct numeric_limits;
template <class _Type>
struct numeric_limits<const _Type> : numeric_limits<_Type> {};

#define __KTUNE_VALUE(type, name, value) \
  __host__ __device__ static constexpr type name() noexcept { return value; }

#define __KTUNE_SPECIAL(type, name, value) \
  __host__ __device__ static __KTUNE_CONSTANT_BITS type name() noexcept { return value; }

#define __KTUNE_INTEGER(type)                                          \
  template <>                                                          \
  struct numeric_limits<type> {                                        \
    static constexpr bool is_specialized = true;                       \
    static constexpr bool is_integer = true;                           \
    static constexpr bool is_signed = (type)(-1) < (type)1;            \
    static constexpr bool has_infinity = false;                        \
    static constexpr bool has_quiet_NaN = false;                       \
    static constexpr int digits = 8 * (int)sizeof(type) - is_signed;   \
    __KTUNE_VALUE(type, max, (type)(~0ULL >> (64 - digits)))           \
    __KTUNE_VALUE(type, min, (type)~max())                             \
    __KTUNE_VALUE(type, lowest, min()) __KTUNE_VALUE(type, epsilon, 0) \
  };

#define __KTUNE_FLOATING(type, prefix)                 \
  template <>                                          \
  struct numeric_limits<type> {                        \
    static constexpr bool is_specialized = true;       \
    static constexpr bool is_integer = false;          \
    static constexpr bool is_signed = true;            \
    static constexpr bool has_infinity = true;         \
    static constexpr bool has_quiet_NaN = true;        \
    static constexpr int digits = prefix##_MANT_DIG;   \
    __KTUNE_VALUE(type, max, prefix##_MAX)             \
    __KTUNE_VALUE(type, min, prefix##_MIN)             \
    __KTUNE_VALUE(type, lowest, -prefix##_MAX)         \
    __KTUNE_VALUE(type, epsilon, prefix##_EPSILON)     \
    __KTUNE_VALUE(type, denorm_min, prefix##_TRUE_MIN) \
    __KTUNE_SPECIAL(type, infinity, __KTUNE_INFINITY)  \
    __KTUNE_SPECIAL(type, quiet_NaN, __KTUNE_NAN)      \
  };

__KTUNE_INTEGER(char)
__KTUNE_INTEGER(signed char)
__KTUNE_INTEGER(unsigned char)
__KTUNE_INTEGER(short)
__KTUNE_INTEGER(unsigned short)
__KTUNE_INTEGER(int)
__KTUNE_INTEGER(unsigned)
__KTUNE_INTEGER(long)
__KTUNE_INTEGER(unsigned long)
__KTUNE_INTEGER(long long)
__KTUNE_INTEGER(unsigned long long)
__KTUNE_FLOATING(float, FLT)
__KTUNE_FLOATING(double, DBL)

#undef __KTUNE_FLOATING
#undef __KTUNE_INTEGER
#undef __KTUNE_SPECIAL
#undef __KTUNE_VALUE

}  // namespace std

#endif
