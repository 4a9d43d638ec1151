#pragma once

// The words in which the analysis says what code does. They need nothing of Clang.

#include <cstdint>

namespace ktune::detail::frontend::host {

/// What running some code may do, apart from what it does to its own automatic variables.
using Effects = std::uint32_t;

namespace effect {
inline constexpr Effects acts = 1U << 0;   ///< It changes something.
inline constexpr Effects loads = 1U << 1;  ///< It reads memory that can change.
/// It may crash or never end in a thread that would not have run it.
inline constexpr Effects faults = 1U << 2;
/// It is slow, or might round otherwise in another place, so it is to be worked out only once.
inline constexpr Effects once = 1U << 3;
inline constexpr Effects stops = 1U << 4;  ///< It may fail the launch.

inline constexpr Effects reads_thread = 1U << 5;  ///< threadIdx
inline constexpr Effects reads_block = 1U << 6;   ///< blockIdx
inline constexpr Effects reads_shape = 1U << 7;   ///< blockDim or gridDim
inline constexpr Effects shares = 1U << 8;        ///< It names shared memory.
inline constexpr Effects has_static = 1U << 9;    ///< It declares a static or shared variable.

inline constexpr Effects waits = 1U << 10;  ///< At a barrier or a warp operation.
/// It counts on a warp's lanes running in step, with volatile memory or an operation with no mask.
inline constexpr Effects in_step = 1U << 11;
inline constexpr Effects stores_volatile = 1U << 12;
inline constexpr Effects watches = 1U << 13;  ///< It reads what other threads change meanwhile.
inline constexpr Effects polls = 1U << 14;    ///< It does so in a loop, to wait for a change.
inline constexpr Effects orders = 1U << 15;   ///< It prints, or may take or release a lock.

inline constexpr Effects chooses = 1U << 16;     ///< Between integers, as a clamp does.
inline constexpr Effects keeps_self = 1U << 17;  ///< It makes an object that may know its address.
inline constexpr Effects calls_pointer = 1U << 18;
inline constexpr Effects keeps_index = 1U << 19;  ///< The address of threadIdx or its kin.
inline constexpr Effects unread = 1U << 20;       ///< Clang could not read it all.
}  // namespace effect

/// What is done with the object that an expression names.
struct Use {
  bool reads = false, writes = false;
  bool keeps = false;    ///< Its address goes where it is not followed.
  bool returns = false;  ///< The function returns a reference to it.

  friend Use operator|(Use a, Use b) {
    return {a.reads || b.reads, a.writes || b.writes, a.keeps || b.keeps, a.returns || b.returns};
  }
};

}  // namespace ktune::detail::frontend::host
