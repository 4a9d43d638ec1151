// What shared arrays show of the block. It works out which elements a block of some size would
// write and read, and searches for the sizes at which those agree.

#include <algorithm>
#include <bit>

#include "frontend/flow/evidence.hpp"

namespace ktune::detail::frontend {
namespace {

constexpr std::size_t most_touches = 96;
/// A kernel that reads fewer elements than this is picking some, and not gathering the block's.
constexpr std::int64_t least_gathered = 8;

/// An access to one dimension of an array.
struct Touch {
  const MemoryAccess* access = nullptr;
  const Polynomial* index = nullptr;
  Axes axes = 0;           ///< Of the threads in the index, with a bit for the linear axis.
  bool adapts = false;     ///< It depends on blockDim, and so suits whatever that is.
  bool is_certain = true;  ///< Which threads make it can be worked out.
  bool is_plain = true;    ///< They all do.
};

Axes thread_axes(const Symbols& symbols, const Polynomial& index, int depth = 0) {
  Axes axes = 0;
  for (const auto& [monomial, factor] : symbols.linearized(index)) {
    for (const int id : monomial) {
      const Atom& atom = symbols[id];
      if (atom.kind == Atom::Kind::thread) axes |= 1U << atom.axis;
      if ((atom.kind == Atom::Kind::quotient || atom.kind == Atom::Kind::remainder) && depth < 3)
        axes |= thread_axes(symbols, atom.parts[0], depth + 1);
    }
  }
  return axes;
}

Touch touch_of(const Flow& flow, const MemoryAccess& access, const Polynomial& index) {
  const auto has_block_size = [&](const Polynomial& polynomial) {
    return flow.symbols.taint_of(flow.symbols.linearized(polynomial)).test(taint::block_size);
  };
  Touch touch{&access, &index, thread_axes(flow.symbols, index), has_block_size(index)};
  for (const int each : access.guards) {
    const Guard& guard = flow.guards[each];
    if ((guard.taint & taint::blocks).any()) continue;
    touch.adapts = touch.adapts || (guard.negative ? has_block_size(*guard.negative)
                                                   : guard.taint[taint::block_size]);
    if ((guard.taint & taint::threads).none()) continue;
    touch.is_plain = false;
    touch.is_certain =
        touch.is_certain && guard.negative && (guard.taint & ~taint::built_in).none();
  }
  return touch;
}

Extents block_with(Extents known, unsigned axis, std::int64_t size) {
  for (std::int64_t& each : known) each = std::max<std::int64_t>(each, 1);
  if (axis == linear_axis) return {size, 1, 1, size};
  known[axis] = size;
  known[linear_axis] = std::max(known[linear_axis], known[0] * known[1] * known[2]);
  return known;
}

/// The least size from 1 to `most` for which `holds`, given that it then holds on. Else most + 1.
template <class Holds>
std::int64_t first_size(std::int64_t most, const Holds& holds) {
  if (holds(1)) return 1;
  if (!holds(most)) return most + 1;
  std::int64_t low = 1;
  while (most - low > 1) {
    const std::int64_t middle = (low + most) / 2;
    (holds(middle) ? most : low) = middle;
  }
  return most;
}

/// One dimension of one array.
class Dimension {
 public:
  Dimension(const Flow& flow, const Extents& known) : flow_(flow), known_(known) {}

  void add(const MemoryAccess& access, const Subscript& subscript) {
    extent_ = subscript.extent;
    std::vector<Touch>& touches = access.writes ? writes_ : reads_;
    const auto is_same = [&](const Touch& other) {
      return *other.index == subscript.index && other.access->guards == access.guards;
    };
    // An update needs the element to have been written, and has a read that says so.
    if (access.accumulates || std::ranges::any_of(touches, is_same)) return;
    if (touches.size() == most_touches) {
      is_whole_ = false;
    } else {
      touches.push_back(touch_of(flow_, access, subscript.index));
    }
  }

  void limit(std::array<ArrayLimits, 4>& limits, bool is_whole) {
    Axes written = 0;
    Axes all = 0;
    for (const Touch& touch : writes_) written |= touch.axes;
    for (const Touch& touch : reads_) all |= touch.axes;
    all |= written;
    for (axis_ = 0; axis_ <= linear_axis; ++axis_) {
      if ((all >> axis_ & 1) == 0) continue;
      std::int64_t most =
          first_size(largest_block, [&](std::int64_t size) { return overruns(size); }) - 1;
      bool are_others_known = true;
      for (unsigned other = 0; other <= linear_axis; ++other)
        are_others_known =
            are_others_known && (other == axis_ || (all >> other & 1) == 0 || known_[other] != 0);
      ArrayLimits& own = limits[axis_];
      if ((written >> axis_ & 1) != 0 && is_whole && is_whole_ && are_others_known && most > 0) {
        most = limit_by_reads(own, most);
        if (const std::int64_t spanned = span_of_steps(most); spanned != 0)
          own.likely = std::max(own.likely, most = spanned);
      }
      if (most > 0 && most < largest_block)
        own.most = own.most == 0 ? most : std::min(own.most, most);
    }
    if (is_transposed(0, 1) || is_transposed(1, 0)) limits[0].is_transposed = true;
  }

 private:
  Interval reach(const Touch& touch, std::int64_t size, bool is_attained = false) const {
    return Intervals(flow_, touch.access->guards, block_with(known_, axis_, size), is_attained)
        .of(*touch.index);
  }

  bool overruns(std::int64_t size) const {
    const auto is_beyond = [&](const Touch& touch) {
      if ((touch.axes >> axis_ & 1) == 0 ||
          !(touch.access->writes ? touch.is_certain : touch.is_plain))
        return false;
      const Interval found = reach(touch, size, true);
      return !found.is_empty() &&
             (found.high >= extent_ || (found.low < 0 && reach(touch, 1, true).low >= 0));
    };
    return extent_ > 0 &&
           (std::ranges::any_of(writes_, is_beyond) || std::ranges::any_of(reads_, is_beyond));
  }

  /// Whether each read at a constant place finds elements that were written.
  bool is_filled(std::int64_t size, bool with_unknown_reads) const {
    std::vector<Interval> written;
    written.reserve(writes_.size());
    for (const Touch& touch : writes_) written.push_back(reach(touch, size));
    std::ranges::sort(written, {}, &Interval::low);
    return std::ranges::all_of(reads_, [&](const Touch& touch) {
      if (touch.adapts) return true;
      const bool is_whole_warp = flow_.shuffles && touch.is_certain && axis_ == 0;
      Interval read = reach(touch, is_whole_warp ? std::max<std::int64_t>(size, 32) : size);
      if (!read.is_bounded() || (extent_ > 0 && read.high >= extent_)) {
        if (!with_unknown_reads || extent_ == 0) return true;
        read.high = extent_ - 1 - (extent_ > 16 ? extent_ % 8 : 0);  // Without padding.
      }
      // What lies before the first element that is ever written is a matter of other guards.
      read.low = std::max({read.low, std::int64_t{0}, written.front().low});
      for (const Interval& each : written) {
        if (each.low <= read.low) read.low = std::max(read.low, each.high + 1);
      }
      return read.is_empty();
    });
  }

  std::int64_t highest(const std::vector<Touch>& touches, std::int64_t size,
                       bool is_attained) const {
    std::int64_t high = -1;
    for (const Touch& touch : touches) {
      const Interval found = reach(touch, size, is_attained);
      if (!found.is_empty() && (!is_attained || touch.is_certain))
        high = std::max(high, found.high);
    }
    return high;
  }

  std::int64_t limit_by_reads(ArrayLimits& limits, std::int64_t most) const {
    for (const bool is_loose : {false, true}) {
      const std::int64_t least =
          first_size(most, [&](std::int64_t size) { return is_filled(size, is_loose); });
      std::int64_t& own = is_loose ? limits.likely : limits.least;
      if (least <= most) own = std::max(own, least);
    }
    const std::int64_t last_read = highest(reads_, 2 * largest_block, false);
    const bool gathers =
        last_read + 1 >= least_gathered ||
        (last_read > 0 && flow_.shuffles && std::ranges::any_of(reads_, &Touch::axes));
    if (std::ranges::any_of(reads_, &Touch::adapts) || !gathers ||
        last_read != highest(reads_, largest_block, false))
      return most;
    const std::int64_t lost = first_size(
        most, [&](std::int64_t size) { return highest(writes_, size, true) > last_read; });
    return lost > 1 ? lost - 1 : most;
  }

  /// The block of a scan or tree whose steps double up to a constant, and not up to blockDim: that
  /// constant, or else `most` for an array of known size. 0 for other kernels.
  std::int64_t span_of_steps(std::int64_t most) const {
    if (std::ranges::any_of(reads_, &Touch::adapts)) return 0;
    std::int64_t span = 0;
    for (const Touch& touch : reads_) {
      for (const auto& [monomial, factor] : *touch.index) {
        if (monomial.size() != 1 || !flow_.symbols[monomial[0]].is_geometric) continue;
        if (extent_ > 0) return most;
        const Polynomial step{{monomial, 1}};
        span = std::max(span, reach({touch.access, &step}, most).high);
      }
    }
    // Smaller steps may stay within a warp.
    return span >= 32 && span < largest_block
               ? std::min<std::int64_t>(most, 2 * std::bit_floor(static_cast<std::uint32_t>(span)))
               : 0;
  }

  bool is_transposed(unsigned written, unsigned read) const {
    const auto is_only = [](unsigned axis) {
      return [axis](const Touch& touch) {
        return *touch.index == Symbols::built_in(Atom::Kind::thread, axis) && touch.is_certain;
      };
    };
    return !writes_.empty() && std::ranges::all_of(writes_, is_only(written)) &&
           std::ranges::any_of(reads_, is_only(read));
  }

  const Flow& flow_;
  Extents known_;
  std::int64_t extent_ = 0;
  std::vector<Touch> writes_;
  std::vector<Touch> reads_;
  bool is_whole_ = true;
  unsigned axis_ = 0;  ///< The one in hand.
};

}  // namespace

std::array<ArrayLimits, 4> read_arrays(const Flow& flow, const Extents& known) {
  using Array = std::pair<int, std::string_view>;
  std::map<std::tuple<Array, std::size_t, std::size_t>, Dimension> dimensions;
  std::map<Array, std::set<std::size_t>> ranks;
  for (const MemoryAccess& access : flow.accesses) {
    if (flow.objects[access.object].kind < Object::Kind::shared) continue;
    const Array array{access.object, access.member};
    const std::size_t rank = access.subscripts.size();
    ranks[array].insert(rank);
    for (std::size_t i = 0; i < rank; ++i)
      dimensions.try_emplace({array, rank, i}, flow, known)
          .first->second.add(access, access.subscripts[i]);
  }
  std::array<ArrayLimits, 4> limits;
  // Where an array is also reached in another shape, not all of its accesses are seen together.
  for (auto& [key, dimension] : dimensions)
    dimension.limit(limits, ranks.at(std::get<0>(key)).size() == 1 && !flow.is_partial);
  return limits;
}

std::array<std::uint32_t, 2> dynamic_shared_need(const Flow& flow, const Extents& known) {
  constexpr std::array<std::int64_t, 3> sizes{32, 256, 512};
  const bool is_fixed = known[0] != 0 || known[linear_axis] != 0;
  std::map<int, std::array<std::int64_t, 3>> ends;
  std::size_t left = 2 * most_touches;
  for (const MemoryAccess& access : flow.accesses) {
    const Object& object = flow.objects[access.object];
    if (object.kind != Object::Kind::dynamic_shared || left == 0) continue;
    --left;
    const Touch touch = touch_of(flow, access, access.offset);
    const bool is_linear = (touch.axes >> linear_axis & 1) != 0;
    // All of CUDA's arrays of no size are one.
    auto& own = ends[object.is_parameter ? access.object : -1];
    if (!(access.writes ? touch.is_certain : touch.is_plain) ||
        (!is_fixed && !is_linear && flow.reads_thread > 1))
      continue;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const unsigned axis = is_linear && known[0] == 0 ? linear_axis : 0;
      const Interval found = Intervals(flow, access.guards,
                                       block_with(known, axis,
                                                  known[axis] != 0 ? known[axis]
                                                  : is_fixed       ? 1
                                                                   : sizes[i]),
                                       true)
                                 .of(access.offset);
      if (!found.is_empty() && found.high < INT32_MAX)
        own[i] = std::max(own[i], found.high + access.bytes);
    }
  }
  std::optional<std::array<std::uint32_t, 2>> need;
  for (const auto& [object, end] : ends) {
    std::int64_t each = std::max<std::int64_t>(0, (end[2] - end[1]) / (sizes[2] - sizes[1]));
    each = std::min(each, end[0] / sizes[0]);
    std::int64_t more = end[0];
    for (std::size_t i = 0; i < sizes.size(); ++i) more = std::min(more, end[i] - each * sizes[i]);
    const std::array own{static_cast<std::uint32_t>(each),
                         static_cast<std::uint32_t>(std::max<std::int64_t>(more, 0))};
    need = need ? std::array{std::min((*need)[0], own[0]), std::min((*need)[1], own[1])} : own;
  }
  return need.value_or(std::array<std::uint32_t, 2>());
}

}  // namespace ktune::detail::frontend
