// Shuffles and votes, in warps of 32 lanes.
#pragma once

#include "grid.cuh"

namespace __ktune {

/// Whom a lane waits for: the lanes of a mask, or those that come to the same point.
struct Peers {
  unsigned mask, point;
};
/// The front end puts a higher point before each operation with no mask, so only the lanes that
/// passed that one together are here.
constexpr Peers in_step{0, 1};

static inline unsigned lane() { return thread_rank() % warpSize; }

static inline WarpResult exchange(Peers peers, unsigned long long value = 0, unsigned source = 0) {
  const WarpRequest request{value, source, peers.mask, peers.point};
  return wait(runtime->exchange, &request);
}

template <class T>
static inline T shuffle(Peers peers, T value, unsigned source) {
  static_assert(sizeof(T) <= 8 && __is_trivially_copyable(T), "a shuffle moves at most 8 bytes");
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = exchange(peers, bits, source).value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

// The lane that each kind of shuffle reads, when the warp is cut into segments of `width`.
static inline unsigned lane_at(unsigned lane, unsigned index, unsigned width) {
  return (lane & ~(width - 1)) | (index & (width - 1));
}
static inline unsigned lane_up(unsigned lane, unsigned delta, unsigned width) {
  return (lane & (width - 1)) >= delta ? lane - delta : lane;
}
static inline unsigned lane_down(unsigned lane, unsigned delta, unsigned width) {
  return delta < width - (lane & (width - 1)) ? lane + delta : lane;
}
static inline unsigned lane_xor(unsigned lane, unsigned bits, unsigned width) {
  return (lane ^ bits) <= (lane | (width - 1)) ? lane ^ bits : lane;
}

// The front end puts these where code counts on the lanes of a warp running in step.
static inline void converge(unsigned point) {
  if (!is_split) exchange({0, point});
}
template <class T>
static inline T converged(unsigned point, T value) {
  converge(point);
  return value;
}
struct ConvergeLater {
  unsigned point;
  ~ConvergeLater() { converge(point); }
};

}  // namespace __ktune

#define __KTUNE_SHUFFLE(name, source)                                                          \
  template <class T>                                                                           \
  static inline T name##_sync(unsigned long long mask, T value, int operand, int width = 32) { \
    return __ktune::shuffle({unsigned(mask), 0}, value,                                        \
                            __ktune::source(__ktune::lane(), operand, width));                 \
  }                                                                                            \
  template <class T>                                                                           \
  static inline T name(T value, int operand, int width = 32) {                                 \
    return __ktune::shuffle(__ktune::in_step, value,                                           \
                            __ktune::source(__ktune::lane(), operand, width));                 \
  }

__KTUNE_SHUFFLE(__shfl, lane_at)
__KTUNE_SHUFFLE(__shfl_up, lane_up)
__KTUNE_SHUFFLE(__shfl_down, lane_down)
__KTUNE_SHUFFLE(__shfl_xor, lane_xor)

#ifdef __HIPCC__
using __ktune_lanes = unsigned long long;
static inline unsigned __lane_id() { return __ktune::lane(); }
#else
using __ktune_lanes = unsigned;
#endif

static inline void __syncwarp(__ktune_lanes mask = ~0u) { __ktune::exchange({unsigned(mask), 0}); }

static inline __ktune_lanes __ballot_sync(__ktune_lanes mask, int predicate) {
  return __ktune::exchange({unsigned(mask), 0}, predicate).votes;
}
static inline int __any_sync(__ktune_lanes mask, int predicate) {
  return __ballot_sync(mask, predicate) != 0;
}
static inline int __all_sync(__ktune_lanes mask, int predicate) {
  return __ballot_sync(mask, !predicate) == 0;
}
static inline int __uni_sync(__ktune_lanes mask, int predicate) {
  const __ktune::WarpResult result = __ktune::exchange({unsigned(mask), 0}, predicate);
  return result.votes == 0 || result.votes == result.lanes;
}

static inline __ktune_lanes __ballot(int predicate) {
  return __ktune::exchange(__ktune::in_step, predicate).votes;
}
static inline int __any(int predicate) { return __ballot(predicate) != 0; }
static inline int __all(int predicate) { return __ballot(!predicate) == 0; }
static inline __ktune_lanes __activemask() { return __ballot(1); }
