// Weighs the signs of a kernel's block against each other.

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/text.hpp"
#include "frontend/flow/evidence.hpp"
#include "frontend/flow/facts.hpp"

namespace ktune::detail::frontend {
namespace {

constexpr std::uint32_t warp_threads = 32;
constexpr std::string_view axis_words[] = {"in x", "in y", "in z", "in all"};

class BlockReader {
 public:
  BlockReader(const Flow& flow, Signature& kernel)
      : flow_(flow), kernel_(kernel), needs_(kernel.block), strides_(read_strides(flow)) {}

  void run() {
    if (kernel_.required_block[0] != 0 || flow_.library_block[0] != 0) {
      require(kernel_.required_block[0] != 0 ? kernel_.required_block : flow_.library_block);
    } else {
      for (unsigned axis = 0; axis <= linear_axis; ++axis) take_strides(axis);
      take_limits();
      take_warps();
      for (unsigned axis = 0; axis <= linear_axis; ++axis) check(axis);
      take_statements();
    }
    const bool works_in_place = std::ranges::any_of(flow_.objects, [](const Object& object) {
      return object.kind == Object::Kind::global && object.is_read && object.is_written;
    });
    // Further blocks of a kernel that loops over the range only write the same again.
    for (unsigned axis = 0; axis < 3 && !flow_.is_partial && !flow_.calls_unknown; ++axis) {
      needs_.is_single[axis] = strides_[axis].is_used && (flow_.reads_block >> axis & 1) == 0 &&
                               (works_in_place || !strides_[axis].is_looped);
    }
    kernel_.shared_for_block = dynamic_shared_need(flow_, known());
  }

 private:
  bool is_exact(unsigned axis) const {
    return needs_.most[axis] != 0 && needs_.least[axis] == needs_.most[axis];
  }
  void require(unsigned axis, std::int64_t size) {
    needs_.least[axis] = needs_.most[axis] =
        static_cast<std::uint32_t>(std::min<std::int64_t>(size, UINT32_MAX));
  }
  void require(const std::array<std::uint32_t, 3>& block) {
    needs_ = {};
    for (unsigned axis = 0; axis < 3; ++axis) require(axis, block[axis]);
  }
  void doubt(std::string reason) {
    if (needs_.doubt.empty()) needs_.doubt = std::move(reason);
  }
  Extents known() const {
    Extents sizes{};
    for (unsigned axis = 0; axis <= linear_axis; ++axis)
      sizes[axis] = is_exact(axis) ? needs_.most[axis] : 0;
    return sizes;
  }

  void take_strides(unsigned axis) {
    const Strides& strides = strides_[axis];
    const bool is_threadless = axis < 3 && (flow_.reads_block & ~flow_.reads_thread) >> axis & 1;
    if (!strides.certain.empty()) {
      require(axis, *strides.certain.begin());
    } else if (!strides.likely.empty() && !strides.has_variable_stride) {
      const auto size = static_cast<std::uint64_t>(*strides.likely.begin());
      // A row of an array may have room for padding or a halo.
      require(axis, static_cast<std::int64_t>(strides.follows_block ? std::bit_floor(size) : size));
    } else if (!strides.guarded.empty() && !strides.follows_block) {
      require(axis, *strides.guarded.begin());
    } else if (is_threadless && !flow_.is_partial && (axis > 0 || !flow_.hides_threads)) {
      require(axis, 1);
    }
  }

  void take_limits() {
    const std::array<ArrayLimits, 4> arrays = read_arrays(flow_, known());
    for (unsigned axis = 0; axis <= linear_axis; ++axis) {
      const ArrayLimits& own = arrays[axis];
      std::int64_t least = std::max(own.least, strides_[axis].least);
      if (is_exact(axis)) {
        const std::int64_t size = needs_.most[axis];
        // A loose guard such as threadIdx.x < 32 says nothing against a stride.
        if (own.least > size) {
          overlaps_ = true;
          doubt(fmt::format("it strides by {} threads {}, but reads what {} write to shared memory",
                            size, axis_words[axis], own.least));
        } else if (strides_[axis].reached > size) {
          doubt(fmt::format("it strides by {} threads {}, but has work for others beyond them",
                            size, axis_words[axis]));
        } else if (own.most != 0 && own.most < size) {
          doubt(fmt::format("it strides by {} threads {}, but its shared memory is for {}", size,
                            axis_words[axis], own.most));
        }
        continue;
      }
      if (own.most == 0 || own.likely <= own.most) least = std::max(least, own.likely);
      const std::int64_t multiple = strides_[axis].multiple;
      if (multiple != 0 && (own.most == 0 || multiple <= own.most)) {
        needs_.multiple[axis] = static_cast<std::uint32_t>(multiple);
        least = (std::max<std::int64_t>(least, 1) + multiple - 1) / multiple * multiple;
      }
      needs_.least[axis] = static_cast<std::uint32_t>(least > 1 ? least : 0);
      const std::int64_t tile = strides_[axis].most;
      const bool is_tiled = tile >= std::max<std::int64_t>(least, 1) &&
                            tile < (own.most != 0 ? own.most : largest_block);
      needs_.most[axis] = static_cast<std::uint32_t>(is_tiled ? tile : own.most);
    }
    needs_.is_square = arrays[0].is_transposed && !(is_exact(0) && is_exact(1));
  }

  void take_warps() {
    const bool is_linear =
        strides_[linear_axis].multiple != 0 || strides_[linear_axis].follows_block;
    const unsigned axis = is_linear ? linear_axis : 0;
    if (!flow_.shuffles || is_exact(axis) ||
        (needs_.most[axis] != 0 && needs_.most[axis] < warp_threads))
      return;
    needs_.multiple[axis] = std::max(needs_.multiple[axis], warp_threads);
    needs_.least[axis] = std::max(needs_.least[axis], warp_threads);
    // The first thread writes what its warp has gathered, and nothing gathers from other warps.
    const Polynomial is_first{{{}, -1}, {{Symbols::id_of(Atom::Kind::thread, 0)}, 1}};
    for (const MemoryAccess& access : flow_.accesses) {
      if (flow_.objects[access.object].kind >= Object::Kind::shared) return;
    }
    for (const MemoryAccess& access : flow_.accesses) {
      if (access.writes && flow_.symbols.taint_of(access.stored)[taint::shuffled] &&
          std::ranges::any_of(access.guards,
                              [&](int guard) { return flow_.guards[guard].negative == is_first; }))
        require(0, warp_threads);
    }
  }

  void check(unsigned axis) {
    const Strides& strides = strides_[axis];
    const std::string_view where = axis_words[axis];
    if (strides.certain.size() > 1) {
      doubt(fmt::format("it strides by both {} and {} threads {}", *strides.certain.begin(),
                        *strides.certain.rbegin(), where));
    } else if (needs_.most[axis] != 0 && needs_.least[axis] > needs_.most[axis]) {
      doubt(fmt::format("it needs at least {} threads {}, but its shared memory is for {}",
                        needs_.least[axis], where, needs_.most[axis]));
    } else if (needs_.least[axis] > largest_block) {
      doubt(fmt::format("a block covers {} items {}, and it does not show with how many threads",
                        needs_.least[axis], where));
    } else if (strides.has_several_items &&
               (kernel_.writes_per_block || contains(kernel_.unguarded, true))) {
      doubt(fmt::format(
          "each thread covers several items of its block's tile {}, so a range may count either",
          where));
    } else if (strides.has_variable_stride && !is_exact(axis) && !strides.follows_block) {
      doubt(fmt::format("it strides by an argument {}, which it takes for the number of threads",
                        where));
    } else if (strides.is_alone && needs_.most[axis] == 0) {
      doubt(fmt::format("it indexes a buffer by the thread's place in its block {}, with no bound",
                        where));
    }
  }

  /// What the author's own launches and bounds say, which settles most doubts.
  void take_statements() {
    const bool is_settled = is_exact(0) || is_exact(linear_axis);
    if (kernel_.cooperates && !is_settled) {
      // Warp groups that cannot tell each other apart may be any number.
      if (flow_.fixed_by == "wgmma" && flow_.reads_thread == 0 && !flow_.hides_threads) {
        needs_.least[0] = needs_.multiple[0] = 4 * warp_threads;
      } else if (!flow_.fixed_by.empty()) {
        doubt(
            fmt::format("it uses {}, which is written for some number of threads", flow_.fixed_by));
      }
      if (flow_.is_partial && !strides_[0].follows_block)
        doubt("its threads cooperate, and not all of it could be followed");
    }
    const bool has_data_of_blocks =
        std::ranges::any_of(flow_.accesses, [&](const MemoryAccess& access) {
          const Axes grows = flow_.symbols.growth_of(access.offset);
          return (grows >> taint::block & ~grows & flow_.reads_thread) != 0;
        });
    const bool matters = kernel_.cooperates || has_data_of_blocks || kernel_.writes_per_block ||
                         needs_ != BlockNeeds();
    if (!matters || overlaps_) return;
    std::vector<std::array<std::uint32_t, 3>> launched;
    for (const SourceLaunch& launch : kernel_.launches) {
      if (launch.constant_block[0] != 0) add_once(launched, launch.constant_block);
    }
    if (launched.size() == 1 || (!launched.empty() && !needs_.doubt.empty())) {
      if (launched.size() == 1) return require(launched.front());
      needs_.doubt += ", and the source launches it with several blocks";
    }
    const std::uint32_t bound = kernel_.max_threads;
    if (bound == 0 || flow_.reads_thread > 1 || strides_[0].has_several_items) return;
    const bool may_be_any = needs_.doubt.empty() && (flow_.reads_block_size || !kernel_.cooperates);
    const bool is_allowed =
        bound >= needs_.least[0] && (needs_.most[0] == 0 || bound <= needs_.most[0]);
    if (!may_be_any && !is_settled && is_allowed && !strides_[0].has_variable_stride)
      require({bound, 1, 1});
  }

  const Flow& flow_;
  Signature& kernel_;
  BlockNeeds& needs_;
  std::array<Strides, 4> strides_;
  bool overlaps_ = false;  ///< Its blocks' tiles do, so that no block gives the right grid.
};

}  // namespace

void read_block(const Flow& flow, Signature& kernel) { BlockReader(flow, kernel).run(); }

}  // namespace ktune::detail::frontend
