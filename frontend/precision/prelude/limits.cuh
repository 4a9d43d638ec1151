// Without this, the C++ library would say that each of a half's limits is zero.
// clang-format off

#include <limits>

namespace std {
template <>
struct numeric_limits<__ktune_half> {
  static constexpr bool is_specialized = true, is_integer = false, is_signed = true;
  static constexpr bool has_infinity = true, has_quiet_NaN = true;
  static constexpr int digits = 11;

#define __KTUNE_HALF_LIMIT(name, pattern) \
  __KTUNE_DEVICE static constexpr __ktune_half name() { __ktune_half limit{}; limit.bits = pattern; return limit; }
  __KTUNE_HALF_LIMIT(max, 0x7bff) __KTUNE_HALF_LIMIT(lowest, 0xfbff) __KTUNE_HALF_LIMIT(min, 0x0400)
  __KTUNE_HALF_LIMIT(epsilon, 0x1400) __KTUNE_HALF_LIMIT(denorm_min, 0x0001)
  __KTUNE_HALF_LIMIT(infinity, 0x7c00) __KTUNE_HALF_LIMIT(quiet_NaN, 0x7fff)
};
}  // namespace std
