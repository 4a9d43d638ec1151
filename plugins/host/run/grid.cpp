#include "plugins/host/run/grid.hpp"

#include <algorithm>

namespace ktune::plugin::host {

Grid::Grid(const __ktune::Entry& kernel, void* const* values, __ktune::Extent blocks,
           __ktune::Extent threads, std::size_t dynamic_bytes)
    : entry(kernel), arguments(values), size(blocks), block(threads), shared_bytes(dynamic_bytes) {
  stretches_[0] = {0, block_count()};
}

void Grid::divide_among(unsigned threads) {
  constexpr std::uint64_t shares_for_each = 8;
  // Whole rows of blocks, if there are enough to go round, keep accesses to memory in long runs.
  const std::uint64_t grain = block_count() / size.x >= 4 * std::uint64_t{threads} ? size.x : 1;
  const std::uint64_t grains = block_count() / grain;
  share_ = std::max<std::uint64_t>(grains / (threads * shares_for_each), 1) * grain;
  stretch_count_ =
      static_cast<unsigned>(std::min<std::uint64_t>({threads, stretches_.size(), grains}));
  std::uint64_t begin = 0;
  for (unsigned i = 0; i < stretch_count_; ++i) {
    const std::uint64_t length = grains / stretch_count_ + (i < grains % stretch_count_ ? 1 : 0);
    stretches_[i] = {begin, begin + length * grain};
    begin = stretches_[i].end;
  }
}

Grid::Share Grid::take(Seat& seat) {
  for (; seat.finished < stretch_count_ && !failed_.load(std::memory_order_relaxed);
       ++seat.finished) {
    Stretch& stretch = stretches_[seat.stretch];
    const std::atomic_ref next(stretch.next);
    if (next.load(std::memory_order_relaxed) < stretch.end) {
      const std::uint64_t begin = next.fetch_add(share_, std::memory_order_relaxed);
      if (begin < stretch.end) return {begin, std::min(begin + share_, stretch.end)};
    }
    seat.stretch = (seat.stretch + 1) % stretch_count_;
  }
  return {0, 0};
}

}  // namespace ktune::plugin::host
