#include <algorithm>
#include <bit>

#include "frontend/flow/evidence.hpp"

namespace ktune::detail::frontend {
namespace {

/// A smaller step of a loop is more likely a stencil's than a block's.
constexpr std::int64_t least_step = 4;
constexpr std::int64_t largest_multiple = 256;

/// threadIdx along an axis, or that divided by a constant.
struct ThreadIndex {
  unsigned axis = 0;
  std::int64_t divisor = 1;
};

std::optional<ThreadIndex> as_thread_index(const Symbols& symbols, const Atom& atom,
                                           Atom::Kind division) {
  if (atom.kind == Atom::Kind::thread) return ThreadIndex{atom.axis};
  if (atom.kind != division) return std::nullopt;
  const Atom* whole = symbols.sole_atom(symbols.linearized(atom.parts[0]));
  const std::int64_t divisor = as_constant(atom.parts[1]).value_or(0);
  if (whole == nullptr || whole->kind != Atom::Kind::thread || divisor < 1 ||
      divisor > largest_block)
    return std::nullopt;
  return ThreadIndex{whole->axis, divisor};
}

/// The other terms of an address, in units of the thread's own. Each is the least of its kind, or
/// 0.
struct Neighbours {
  std::int64_t tile = 0;        ///< blockIdx * this.
  std::int64_t own_step = 0;    ///< Of a loop that starts at the thread.
  std::int64_t other_step = 0;  ///< Of any other loop.
  std::int64_t row = 0;         ///< Another thread index * this.
  std::int64_t split = 0;       ///< The step of a loop that goes through the tile.
  std::int64_t offset = 0;
  bool follows_block = false;
  bool adds_block = false;  ///< + blockDim.
  bool is_paired = false;   ///< blockIdx * blockDim.
  bool is_variable = false;
};

Neighbours neighbours_of(const Symbols& symbols, const Polynomial& address, const Monomial& unit,
                         std::int64_t unit_factor) {
  Neighbours found;
  std::vector<std::pair<std::int64_t, std::int64_t>> loops;
  for (const auto& [monomial, factor] : address) {
    const std::optional<Monomial> rest = divided(monomial, unit);
    if (!rest || factor % unit_factor != 0) continue;
    const std::int64_t ratio = std::abs(factor / unit_factor);
    const auto lower = [&](std::int64_t& least) {
      if (ratio > 1) least = least == 0 ? ratio : std::min(least, ratio);
    };
    const auto count = [&](auto holds) {
      return std::ranges::count_if(*rest, [&](int atom) { return holds(symbols[atom]); });
    };
    if (rest->empty()) {
      found.offset = factor / unit_factor;
    } else if (count([](const Atom& atom) {
                 return atom.taint[taint::block_size] && !atom.is_index;
               }) > 0) {
      found.is_paired = found.is_paired || symbols.growth_of(*rest) > all_axes;
      (count([](const Atom& atom) { return atom.is_index; }) > 0 ? found.follows_block
                                                                 : found.adds_block) = true;
    } else if (count([](const Atom& atom) { return atom.kind == Atom::Kind::grid_size; }) > 0) {
      continue;
    } else if (const Atom& atom = symbols[rest->front()]; rest->size() > 1) {
      found.is_variable =
          found.is_variable || count([](const Atom& each) {
                                 return each.grows > all_axes || each.starts_at_thread;
                               }) > 0;
    } else if (atom.kind == Atom::Kind::counter) {
      if (atom.starts_at_thread || ratio >= least_step)
        lower(atom.starts_at_thread ? found.own_step : found.other_step);
      if (ratio > 1 && atom.trips > 1 && ratio <= largest_block)
        loops.emplace_back(ratio, atom.trips);
    } else if (atom.kind == Atom::Kind::thread) {
      lower(found.row);
    } else if (atom.is_index && (atom.taint & taint::blocks).any() &&
               (atom.taint & taint::threads).none()) {
      lower(found.tile);
    }
  }
  for (const auto& [step, trips] : loops) {
    if (found.tile % step == 0 && found.tile / step == trips) found.split = step;
  }
  return found;
}

class StrideReader {
 public:
  explicit StrideReader(const Flow& flow) : flow_(flow), symbols_(flow.symbols) {}

  std::array<Strides, 4> run() {
    std::set<std::pair<Polynomial, Guards>> seen;
    std::set<int> guards;
    for (const MemoryAccess& access : flow_.accesses) {
      const bool is_global = flow_.objects[access.object].kind == Object::Kind::global;
      if (!seen.emplace(access.offset, access.guards).second && !is_global) continue;
      read_bounds(access);
      if (is_global) read_use(access);
      if (is_global || access.subscripts.size() < 2) {
        read(access.offset, is_global);
      } else {
        for (const Subscript& subscript : access.subscripts) read(subscript.index, false);
      }
      guards.insert(access.guards.begin(), access.guards.end());
    }
    bounds_ = {};
    for (const int guard : guards) {
      if (const auto& negative = flow_.guards[guard].negative) read(*negative, false, true);
    }
    for (const auto& [tile, offsets] : offsets_)
      settle_tile(axes_[tile.first], tile.second, offsets);
    return std::move(axes_);
  }

 private:
  /// The constants that the guards keep the thread's index below.
  void read_bounds(const MemoryAccess& access) {
    bounds_ = {};
    covered_ = 0;
    for (const int each : access.guards) {
      if (!flow_.guards[each].is_equality) covered_ |= flow_.guards[each].covers;
    }
    const bool adapts = std::ranges::any_of(access.guards, [&](int each) {
      const Taint& all = flow_.guards[each].taint;
      return all[taint::block_size] && (all & taint::indices).none();
    });
    for (const int each : access.guards) {
      const Guard& guard = flow_.guards[each];
      if (!guard.negative || (guard.taint & taint::blocks).any()) continue;
      Polynomial rest = symbols_.linearized(*guard.negative);
      for (unsigned axis = 0; axis <= linear_axis; ++axis) {
        const auto own = rest.find({Symbols::id_of(Atom::Kind::thread, axis)});
        if (own == rest.end() || std::abs(own->second) != 1) continue;
        const bool is_upper = own->second == 1;
        rest.erase(own);
        if (!is_upper) {
          const std::int64_t needed = as_constant(rest).value_or(-2) + 2;
          if (access.writes && !adapts && needed <= largest_block)
            axes_[axis].reached = std::max(axes_[axis].reached, needed);
          break;
        }
        const std::int64_t bound = -as_constant(rest).value_or(0);
        if (bound > 0) bounds_[axis] = bounds_[axis] == 0 ? bound : std::min(bounds_[axis], bound);
        break;
      }
    }
    for (unsigned axis = 0; axis <= linear_axis; ++axis) {
      if (access.writes && !adapts && bounds_[axis] <= largest_block)
        axes_[axis].least = std::max(axes_[axis].least, bounds_[axis]);
    }
  }

  void read_use(const MemoryAccess& access) {
    Axes covered = 0;
    for (const int each : access.guards) {
      const Guard& guard = flow_.guards[each];
      if ((guard.taint & taint::blocks).none()) covered |= guard.covers_in_block;
    }
    const bool has_loop = std::ranges::any_of(access.offset, [&](const auto& term) {
      return std::ranges::any_of(term.first,
                                 [&](int atom) { return symbols_[atom].starts_at_thread; });
    });
    const bool has_block = (symbols_.taint_of(access.offset) & taint::blocks).any();
    for (unsigned axis = 0; axis < 3; ++axis) {
      if ((symbols_.growth_of(access.offset) >> axis & 1) == 0) continue;
      Strides& strides = axes_[axis];
      strides.is_used = true;
      strides.is_looped = strides.is_looped && has_loop;
      strides.is_alone = strides.is_alone || (!has_block && (covered >> axis & 1) == 0 &&
                                              (flow_.reads_block >> axis & 1) != 0);
    }
  }

  void read(const Polynomial& whole, bool is_global, bool is_guard = false) {
    symbols_.each_part(whole, [&](const Polynomial& part) {
      const Polynomial address = symbols_.linearized(part);
      for (const auto& [monomial, factor] : address) {
        for (const int atom : monomial) {
          read_multiple(symbols_[atom]);
          const auto index = as_thread_index(symbols_, symbols_[atom], Atom::Kind::quotient);
          if (!index) continue;
          const Neighbours found =
              neighbours_of(symbols_, address, *divided(monomial, {atom}), factor);
          is_guard ? take_guard(*index, found) : take(*index, found, is_global);
        }
      }
    });
  }

  void read_multiple(const Atom& atom) {
    const auto index = as_thread_index(
        symbols_, atom, atom.kind == Atom::Kind::quotient ? atom.kind : Atom::Kind::remainder);
    if (index && index->divisor > 1 && index->divisor <= largest_multiple &&
        std::has_single_bit(static_cast<std::uint64_t>(index->divisor)))
      axes_[index->axis].multiple = std::max(axes_[index->axis].multiple, index->divisor);
  }

  /// A guard may have only part of an address, so it tells less.
  void take_guard(ThreadIndex index, const Neighbours& found) {
    Strides& strides = axes_[index.axis];
    strides.follows_block = strides.follows_block || found.follows_block;
    if (!found.follows_block && (found.own_step != 0 || found.tile != 0))
      strides.guarded.insert(index.divisor * (found.own_step != 0 ? found.own_step : found.tile));
  }

  void take(ThreadIndex index, const Neighbours& found, bool is_global) {
    Strides& strides = axes_[index.axis];
    const std::int64_t scale = index.divisor;
    if (found.follows_block) {
      strides.follows_block = true;
      // A larger block would leave the range with too few tiles.
      if (is_global && found.tile != 0 && !found.is_paired && (covered_ >> index.axis & 1) != 0)
        strides.most = found.tile * scale;
    } else if (bounds_[index.axis] != 0) {
      if (found.tile * scale == bounds_[index.axis]) strides.guarded.insert(bounds_[index.axis]);
    } else if (found.own_step != 0 && (found.tile == 0 || found.own_step <= found.tile)) {
      strides.certain.insert(found.own_step * scale);
    } else if (found.split != 0) {
      strides.certain.insert(found.split * scale);
      strides.has_several_items = true;
    } else if (found.tile != 0 && (found.row == 0 || found.tile <= found.row)) {
      offsets_[{index.axis, found.tile * scale}].insert(found.adds_block ? found.tile * scale / 2
                                                                         : found.offset * scale);
    } else {
      for (const std::int64_t each : {found.row, found.other_step}) {
        if (each != 0 && each * scale <= largest_block) strides.likely.insert(each * scale);
      }
      strides.has_variable_stride = strides.has_variable_stride || (found.is_variable && is_global);
    }
  }

  /// a[i] and a[i + 256] in a tile of 512 are two items of one thread.
  static void settle_tile(Strides& strides, std::int64_t tile,
                          const std::set<std::int64_t>& offsets) {
    const auto step = offsets.upper_bound(0);
    const bool is_split = *offsets.begin() == 0 && step != offsets.end() &&
                          *step >= 2 * least_step && *step < tile && tile % *step == 0 &&
                          offsets.contains(tile - *step);
    strides.certain.insert(is_split ? *step : tile);
    strides.has_several_items = strides.has_several_items || is_split;
  }

  const Flow& flow_;
  const Symbols& symbols_;
  std::array<Strides, 4> axes_;
  // For the access in hand:
  Extents bounds_{};
  Axes covered_ = 0;
  std::map<std::pair<unsigned, std::int64_t>, std::set<std::int64_t>>
      offsets_;  ///< By axis and tile.
};

}  // namespace

std::array<Strides, 4> read_strides(const Flow& flow) { return StrideReader(flow).run(); }

}  // namespace ktune::detail::frontend
