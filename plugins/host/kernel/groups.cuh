// Cooperative groups within a block, on top of barriers and warp operations. A grid can tell a
// thread's place, but its blocks cannot wait for each other.
#pragma once

namespace cooperative_groups {
namespace details {

inline unsigned rank() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}
inline unsigned threads() { return blockDim.x * blockDim.y * blockDim.z; }
/// The lanes of the calling thread's tile.
inline unsigned tile_mask(unsigned count) {
  return count >= 32 ? ~0u : ((1u << count) - 1) << (rank() % 32 & ~(count - 1));
}

/// Moves an object of any size between lanes, a word at a time.
template <class TyValue, class Move>
inline TyValue by_words(TyValue value, Move move) {
  if constexpr (sizeof(TyValue) <= 8) {
    return move(value);
  } else {
    unsigned long long words[(sizeof(TyValue) + 7) / 8] = {};
    __builtin_memcpy(words, &value, sizeof value);
    for (unsigned long long& word : words) word = move(word);
    __builtin_memcpy(&value, words, sizeof value);
    return value;
  }
}

}  // namespace details

/// Some lanes of a warp, or if there are none, the block.
struct thread_group {
  unsigned mask;

  unsigned num_threads() const { return mask == 0 ? details::threads() : __popc(mask); }
  unsigned size() const { return num_threads(); }
  unsigned thread_rank() const {
    return mask == 0 ? details::rank() : __popc(mask & ((1u << details::rank() % 32) - 1));
  }
  void sync() const { mask == 0 ? __syncthreads() : __syncwarp(mask); }
};

struct thread_block {
  static void sync() { __syncthreads(); }
  static unsigned num_threads() { return details::threads(); }
  static unsigned size() { return num_threads(); }
  static unsigned thread_rank() { return details::rank(); }
  static dim3 group_index() { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
  static dim3 thread_index() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }
  static dim3 dim_threads() { return {blockDim.x, blockDim.y, blockDim.z}; }
  static dim3 group_dim() { return dim_threads(); }
  operator thread_group() const { return {0}; }
};
inline thread_block this_thread_block() { return {}; }

struct grid_group {
  static unsigned long long num_blocks() { return 1ULL * gridDim.x * gridDim.y * gridDim.z; }
  static unsigned long long num_threads() { return num_blocks() * details::threads(); }
  static unsigned long long size() { return num_threads(); }
  static unsigned long long block_rank() {
    return blockIdx.x + gridDim.x * (blockIdx.y + 1ULL * gridDim.y * blockIdx.z);
  }
  static unsigned long long thread_rank() {
    return block_rank() * details::threads() + details::rank();
  }
  static dim3 block_index() { return thread_block::group_index(); }
  static dim3 dim_blocks() { return {gridDim.x, gridDim.y, gridDim.z}; }
  static dim3 group_dim() { return dim_blocks(); }
  template <bool possible = false>
  static void sync() {
    static_assert(possible, "on the host back end, a grid's blocks cannot wait for each other");
  }
};
inline grid_group this_grid() { return {}; }

template <unsigned TileSize, class Parent = void>
struct thread_block_tile {
  static_assert(TileSize <= 32 && (TileSize & (TileSize - 1)) == 0,
                "on the host back end, a tile has 1, 2, 4, 8, 16 or 32 threads");
  unsigned parent_size;

  thread_block_tile() = default;
  constexpr explicit thread_block_tile(unsigned parent) : parent_size(parent) {}
  template <class Other>
  thread_block_tile(const thread_block_tile<TileSize, Other>& tile)
      : parent_size(tile.parent_size) {}
  operator thread_group() const { return {mask()}; }

  static constexpr unsigned num_threads() { return TileSize; }
  static constexpr unsigned size() { return TileSize; }
  static unsigned thread_rank() { return details::rank() % TileSize; }
  unsigned meta_group_size() const { return (parent_size + TileSize - 1) / TileSize; }
  unsigned meta_group_rank() const { return details::rank() % parent_size / TileSize; }
  static unsigned mask() { return TileSize == 32 ? ~0u : details::tile_mask(TileSize); }
  static void sync() { __syncwarp(mask()); }

#define __KTUNE_TILE_SHUFFLE(name)                                                           \
  template <class TyValue>                                                                   \
  static TyValue name(TyValue value, unsigned operand) {                                     \
    return details::by_words(                                                                \
        value, [&](auto word) { return __##name##_sync(mask(), word, operand, TileSize); }); \
  }
  __KTUNE_TILE_SHUFFLE(shfl)
  __KTUNE_TILE_SHUFFLE(shfl_up)
  __KTUNE_TILE_SHUFFLE(shfl_down)
  __KTUNE_TILE_SHUFFLE(shfl_xor)

  static int any(int test) { return __any_sync(mask(), test); }
  static int all(int test) { return __all_sync(mask(), test); }
  static unsigned ballot(int test) {
    return unsigned(__ballot_sync(mask(), test)) >> (details::rank() % 32 & ~(TileSize - 1));
  }
};
template <unsigned TileSize, class Parent>
inline thread_block_tile<TileSize, Parent> tiled_partition(const Parent& parent) {
  return thread_block_tile<TileSize, Parent>(parent.size());
}
inline thread_group tiled_partition(const thread_group&, unsigned count) {
  if (count > 32 || (count & (count - 1)) != 0) __trap();
  return {details::tile_mask(count)};
}
inline thread_block_tile<1> this_thread() { return thread_block_tile<1>(1); }

/// Any lanes of a warp, ranked in their order.
struct coalesced_group : thread_group {
  unsigned meta_group_size() const { return 1; }
  unsigned meta_group_rank() const { return 0; }

  template <class TyValue>
  TyValue shfl(TyValue value, unsigned rank) const {
    unsigned rest = mask;
    for (rank %= size(); rank > 0; --rank) rest &= rest - 1;
    return details::by_words(value,
                             [&](auto word) { return __shfl_sync(mask, word, __ffs(rest) - 1); });
  }
  template <class TyValue>
  TyValue shfl_up(TyValue value, unsigned delta) const {
    return shfl(value, thread_rank() - (thread_rank() >= delta ? delta : 0));
  }
  template <class TyValue>
  TyValue shfl_down(TyValue value, unsigned delta) const {
    return shfl(value, thread_rank() + (delta < size() - thread_rank() ? delta : 0));
  }
  int any(int test) const { return __any_sync(mask, test); }
  int all(int test) const { return __all_sync(mask, test); }
  unsigned ballot(int test) const {
    const unsigned votes = __ballot_sync(mask, test);
    unsigned packed = 0, bit = 1;
    for (unsigned rest = mask; rest != 0; rest &= rest - 1, bit *= 2)
      packed |= (votes & rest & -rest) != 0 ? bit : 0;
    return packed;
  }
};
inline coalesced_group coalesced_threads() { return {{unsigned(__activemask())}}; }

template <class Group>
inline void sync(const Group& group) {
  group.sync();
}
template <class Group>
inline auto thread_rank(const Group& group) {
  return group.thread_rank();
}
template <class Group>
inline auto group_size(const Group& group) {
  return group.size();
}

#define __KTUNE_GROUP_OPERATOR(name, ...)                                  \
  template <class TyValue>                                                 \
  struct name {                                                            \
    TyValue operator()(TyValue a, TyValue b) const { return __VA_ARGS__; } \
  };
__KTUNE_GROUP_OPERATOR(plus, a + b)
__KTUNE_GROUP_OPERATOR(less, b < a ? b : a)
__KTUNE_GROUP_OPERATOR(greater, a < b ? b : a)
__KTUNE_GROUP_OPERATOR(bit_and, a& b)
__KTUNE_GROUP_OPERATOR(bit_or, a | b)
__KTUNE_GROUP_OPERATOR(bit_xor, a ^ b)

template <class Group, class TyValue, class Operator = plus<TyValue>>
inline TyValue inclusive_scan(const Group& group, TyValue value, const Operator& combine = {}) {
  for (unsigned step = 1; step < group.size(); step *= 2) {
    const TyValue earlier = group.shfl_up(value, step);
    if (group.thread_rank() >= step) value = combine(value, earlier);
  }
  return value;
}
template <class Group, class TyValue, class Operator = plus<TyValue>>
inline TyValue exclusive_scan(const Group& group, TyValue value, const Operator& combine = {}) {
  const TyValue earlier = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() == 0 ? TyValue() : earlier;
}
template <unsigned TileSize, class Parent, class TyValue, class Operator>
inline TyValue reduce(const thread_block_tile<TileSize, Parent>& tile, TyValue value,
                      const Operator& combine) {
  for (unsigned step = TileSize / 2; step > 0; step /= 2)
    value = combine(value, tile.shfl_xor(value, step));
  return value;
}
template <class TyValue, class Operator>
inline TyValue reduce(const coalesced_group& group, TyValue value, const Operator& combine) {
  return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}

}  // namespace cooperative_groups
