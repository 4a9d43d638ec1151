// What a kernel that is split into loops over threads needs, and the loop that runs its blocks.
#pragma once

#include "intrinsics.cuh"
#include "warp.cuh"

namespace __ktune {

constexpr int most_threads = 1024;

/// What one call of a split kernel runs.
enum class Unit {
  block,
  row,       ///< The threads of a block that have the same y and z.
  long_row,  ///< Those of several blocks side by side, with threadIdx.x running on.
};

static __thread int row_width;

static inline int block_threads() { return blockDim.x * blockDim.y * blockDim.z; }

/// The threads of a block that have the same y and z. `rank` is the first one's.
struct Row {
  unsigned y, z;
  long rank;

  __attribute__((always_inline)) bool exists() const { return z < blockDim.z; }
  __attribute__((always_inline)) void advance() {
    rank += blockDim.x;
    if (++y == blockDim.y) y = 0, ++z;
  }
};

template <class T>
struct Unqualified : Same<T> {};
template <class T>
struct Unqualified<const T> : Same<T> {};
template <class T>
struct Unqualified<volatile T> : Same<T> {};
template <class T>
struct Unqualified<const volatile T> : Same<T> {};
template <class T>
using Plain = typename Unqualified<typename Referent<T>::Type>::Type;

template <class T>
__attribute__((always_inline)) static constexpr typename Referent<T>::Type& as_place(T&& object) {
  return object;
}

// Braces, which keep the order of evaluation, take the place of some constructors' parentheses.
#pragma GCC diagnostic ignored "-Wnarrowing"

/// Arguments that were evaluated between braces, and so from left to right, for a call to take.
template <class... None>
struct InOrder {
  template <class Call, class... All>
  __attribute__((always_inline)) constexpr decltype(auto) operator()(Call call,
                                                                     All&&... all) const {
    return call(static_cast<All&&>(all)...);
  }
};
template <class First, class... Rest>
struct InOrder<First, Rest...> {
  __attribute__((always_inline)) constexpr InOrder(First&& own, Rest&&... others)
      : first(static_cast<First&&>(own)), rest(static_cast<Rest&&>(others)...) {}

  template <class Call, class... Before>
  __attribute__((always_inline)) constexpr decltype(auto) operator()(Call call,
                                                                     Before&&... before) const {
    return rest(call, static_cast<Before&&>(before)..., static_cast<First&&>(first));
  }

  First&& first;
  InOrder<Rest...> rest;
};
template <class... All>
InOrder(All&&...) -> InOrder<All...>;

template <class T>
__attribute__((always_inline)) static constexpr T value_of(T value) {
  return value;
}
template <class T>
__attribute__((always_inline)) static constexpr T converted(typename Same<T>::Type value) {
  return value;
}

/// T with the thread as a further subscript, after the first `Rank` of its own. The spare elements
/// keep arrays from evicting each other from the cache.
template <class T, int Rank>
struct Spread : Same<Plain<T>[most_threads + 16]> {};
template <class T, Size Count>
struct Spread<T[Count], 0> : Same<Plain<T[Count]>[most_threads]> {};
template <class T, Size Count, int Rank>
struct Spread<T[Count], Rank> : Same<typename Spread<T, Rank - 1>::Type[Count]> {};

/// A variable of every thread.
template <class T, int Rank = 0>
union Stored {
  __attribute__((always_inline)) Stored() {}
  alignas(64) alignas(T) typename Spread<T, Rank>::Type at;
};

template <int Rank, class To, class From>
__attribute__((always_inline)) static inline void put(To& to, long rank, const From& from) {
  if constexpr (Rank > 0) {
    for (Size i = 0; i < sizeof from / sizeof *from; ++i) put<Rank - 1>(to[i], rank, from[i]);
  } else if constexpr (__is_trivially_assignable(decltype(to[0]), const From&)) {
    to[rank] = from;
  } else {
    __builtin_memcpy((void*)(to + rank), (const void*)__builtin_addressof(from), sizeof from);
  }
}

struct At {
  void* address;
};

struct Flags {
  __attribute__((always_inline)) Flags() {}
  __attribute__((always_inline)) explicit Flags(int set) { __builtin_memset(at, 1, set); }
  unsigned char at[most_threads];
};

/// The first of the threads from `begin` up to `end` for which the test does not give `expected`.
template <class Test>
__attribute__((always_inline)) static inline int first_unlike(bool expected, int begin, int end,
                                                              const Test& test) {
  // A loop that can stop anywhere is not vectorised, so this one stops only between stretches.
  for (int length = 32; begin < end; begin += length, length *= 4) {
    const int stop = end - begin < length ? end : begin + length;
    int found = end;
#pragma GCC unroll 1
    for (int x = begin; x < stop; ++x) {
      const int here = test(x) == expected ? end : x;
      found = here < found ? here : found;
    }
    if (found < end) return found;
  }
  return end;
}

/// Sums up a value that should rise with the thread `x`, and the outcome of comparing it. It
/// changes where the value stops rising, wraps around, or changes sign, which may wrap its
/// conversion.
template <class T>
__attribute__((always_inline)) static inline Wide mark(int x, T value, unsigned outcome) {
  return (Wide(value) - x) << 3 | Wide(value) >> 63 << 2 | outcome;
}

template <int Count>
struct Marks {
  Wide at[Count];
};

/// The first of the threads from `begin` up to `end` whose marks are not those of `begin`. Marks
/// that have changed never change back.
template <class Probe>
__attribute__((always_inline)) static inline int run_end(int begin, int end, const Probe& probe) {
  const auto first = probe(begin);
  // Most runs reach the end, and most others have one thread.
  for (int low = begin + 1, x = end - 1; low < end; x = low == begin + 1 ? low : (low + end) >> 1) {
    const auto marks = probe(x);
    Wide changes = 0;
    for (Size i = 0; i < sizeof marks / sizeof(Wide); ++i) changes |= marks.at[i] ^ first.at[i];
    if (changes != 0) {
      end = x;
    } else {
      low = x + 1;
    }
  }
  return end;
}

/// Copying a value into a word of its own size leaves a loop that can be vectorised.
template <Size Bytes>
struct Word : Same<Wide> {};
template <>
struct Word<4> : Same<unsigned> {};
template <Size Bytes>
using Bits = typename Word<Bytes>::Type;

/// One warp operation or counting barrier of a block. Threads bring their values in one loop, and
/// in the next they call the member that has the operation's name.
struct Meeting {
  Wide values[most_threads];
  bool present[most_threads];
  unsigned lanes[most_threads / warpSize], votes[most_threads / warpSize];
  int __syncthreads_count, __syncthreads_and, __syncthreads_or;

  __attribute__((always_inline)) Meeting() {
    const int count = (block_threads() + warpSize - 1) & -warpSize;
    __builtin_memset(values, 0, count * sizeof *values);
    __builtin_memset(present, 0, count);
  }

  template <class T>
  __attribute__((always_inline)) void bring(long rank, T value) {
    Bits<sizeof value> bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    values[rank] = bits;
  }

  __attribute__((always_inline)) void vote(long rank, int value) {
    values[rank] = value;
    present[rank] = true;
  }

  __attribute__((noinline)) void tally() {
    int all = 0, voted = 0;
    for (int warp = 0; warp * warpSize < block_threads(); ++warp) {
      lanes[warp] = votes[warp] = 0;
      for (int lane = 0, rank = warp * warpSize; lane < warpSize; ++lane, ++rank) {
        lanes[warp] |= unsigned(present[rank]) << lane;
        votes[warp] |= unsigned(values[rank] != 0) << lane;
      }
      all += __popc(lanes[warp]), voted += __popc(votes[warp]);
    }
    __syncthreads_count = voted, __syncthreads_and = voted == all, __syncthreads_or = voted > 0;
  }

  /// A lane that is not in its own mask meets no other.
  static unsigned peers(long rank, unsigned mask) {
    const unsigned own = 1u << (rank & 31);
    return mask & own ? mask : own;
  }

  template <class T>
  T shuffle(long rank, unsigned mask, T value, unsigned source) const {
    const bool is_peer = mask == ~0u || peers(rank, mask) >> source % warpSize & 1;
    const Bits<sizeof value> bits = is_peer ? values[(rank & -warpSize) + source % warpSize] : 0;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
  }

#define __KTUNE_MEET(name, source)                                                  \
  template <class T>                                                                \
  T name##_sync(long rank, Wide mask, T value, int operand, int width = 32) const { \
    return shuffle(rank, mask, value, source(rank & 31, operand, width));           \
  }                                                                                 \
  template <class T>                                                                \
  T name(long rank, T value, int operand, int width = 32) const {                   \
    return name##_sync(rank, ~0u, value, operand, width);                           \
  }
  __KTUNE_MEET(__shfl, lane_at)
  __KTUNE_MEET(__shfl_up, lane_up)
  __KTUNE_MEET(__shfl_down, lane_down)
  __KTUNE_MEET(__shfl_xor, lane_xor)

  __ktune_lanes __ballot_sync(long rank, Wide mask) const {
    return votes[rank / 32] & peers(rank, mask);
  }
  int __any_sync(long rank, Wide mask) const { return __ballot_sync(rank, mask) != 0; }
  int __all_sync(long rank, Wide mask) const {
    return __ballot_sync(rank, mask) == (lanes[rank / 32] & peers(rank, mask));
  }
  int __uni_sync(long rank, Wide mask) const {
    return __all_sync(rank, mask) || !__any_sync(rank, mask);
  }
  __ktune_lanes __ballot(long rank) const { return votes[rank / 32]; }
  int __any(long rank) const { return __any_sync(rank, ~0u); }
  int __all(long rank) const { return __all_sync(rank, ~0u); }
  __ktune_lanes __activemask(long rank) const { return lanes[rank / 32]; }
};

template <auto Kernel, auto Loops, Unit Each>
static void run_blocks(void* const* arguments, Work* work, unsigned count) {
  ArgumentsOf<Kernel> given(arguments);
  const Extent block = work->block, first = work->block_index;
  const Extent rows = Each == Unit::block ? Extent{1, 1, 1} : block;
  const unsigned step = Each == Unit::long_row ? most_threads / block.x : 1;
  is_split = true;
  gridDim = {work->grid.x, work->grid.y, work->grid.z};
  blockDim = {block.x, block.y, block.z};
  // Row by row across the blocks, which is how their data usually lies in memory.
  for (unsigned z = 0; z < rows.z; ++z) {
    for (unsigned y = 0; y < rows.y; ++y) {
      for (unsigned done = 0; done < count; done += step) {
        work->block_index.x = first.x + done;
        blockIdx = {first.x + done, first.y, first.z};
        threadIdx = {0, y, z};
        row_width = block.x * (count - done < step ? count - done : step);
        given.template call<Loops>();
      }
    }
  }
}

template <auto Kernel, auto Loops, Unit Each>
static constexpr Entry __kernel() {
  using Given = ArgumentsOf<Kernel>;
  return {attach, nullptr, Given::count, Given::sizes, run_blocks<Kernel, Loops, Each>};
}

}  // namespace __ktune

inline void* operator new(__ktune::Size, __ktune::At at) { return at.address; }
inline void* operator new[](__ktune::Size, __ktune::At at) { return at.address; }

struct __ktune_loops;
