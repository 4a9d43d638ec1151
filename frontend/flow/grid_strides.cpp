// Whether a kernel does the same work with fewer blocks, as a cooperative launch may need.

#include <algorithm>

#include "base/text.hpp"
#include "frontend/flow/facts.hpp"

namespace ktune::detail::frontend {
namespace {

class GridStrideReader {
 public:
  GridStrideReader(const Flow& flow, unsigned axis)
      : flow_(flow),
        symbols_(flow.symbols),
        grid_size_(Symbols::id_of(Atom::Kind::grid_size, axis)),
        axis_(axis) {}

  bool run() const {
    bool has_loop = false;
    for (const MemoryAccess& access : flow_.accesses) {
      if (flow_.objects[access.object].kind != Object::Kind::global) continue;
      const std::vector<int> loops = loops_around(access);
      has_loop = has_loop || !loops.empty();
      if (loops.empty() && is_for_some_blocks(access)) return false;
      const bool follows_loop =
          std::ranges::any_of(loops, [&](int counter) { return has_atom(access.offset, counter); });
      if (grows_with_block(access.offset) && !follows_loop && !is_gathered(access.object))
        return false;
    }
    return has_loop;
  }

 private:
  bool grows_with_block(const Polynomial& polynomial) const {
    return (symbols_.growth_of(polynomial) >> (taint::block + axis_) & 1) != 0;
  }

  bool has_term(const Polynomial& polynomial,
                const std::function<bool(const Monomial&)>& is_wanted) const {
    bool found = false;
    symbols_.each_part(polynomial, [&](const Polynomial& part) {
      for (const auto& [monomial, factor] : part) found = found || is_wanted(monomial);
    });
    return found;
  }
  bool has_atom(const Polynomial& polynomial, int atom) const {
    return has_term(polynomial, [&](const Monomial& term) { return contains(term, atom); });
  }

  bool has_guard(const MemoryAccess& access,
                 const std::function<bool(const Polynomial&)>& is_wanted) const {
    return std::ranges::any_of(access.guards, [&](int each) {
      const std::optional<Polynomial>& negative = flow_.guards[each].negative;
      return negative && is_wanted(*negative);
    });
  }

  /// The counters of the loops that step by the grid, and that nothing ends but where that leads.
  std::vector<int> loops_around(const MemoryAccess& access) const {
    std::vector<int> counters;
    for (const int each : access.guards) {
      const std::optional<Polynomial>& negative = flow_.guards[each].negative;
      if (!negative) continue;
      for (const auto& [monomial, factor] : *negative) {
        for (const int atom : monomial) {
          if (symbols_[atom].kind == Atom::Kind::counter && contains(monomial, grid_size_))
            add_once(counters, atom);
        }
      }
    }
    std::erase_if(counters, [&](int counter) {
      return has_guard(access, [&](const Polynomial& negative) {
        return std::ranges::any_of(negative, [&](const auto& term) {
          return contains(term.first, counter) && !contains(term.first, grid_size_);
        });
      });
    });
    return counters;
  }

  /// Whether it stands under a condition such as `i < n`, which blocks that are left out may meet.
  /// The first block is never left out.
  bool is_for_some_blocks(const MemoryAccess& access) const {
    return has_guard(access, [&](const Polynomial& negative) {
      const auto constant_term = negative.find({});
      const bool is_first = constant_term == negative.end() || constant_term->second >= -1;
      return grows_with_block(negative) &&
             ((symbols_.taint_of(negative) & ~taint::built_in).any() || !is_first);
    });
  }

  /// Whether the kernel writes to the buffer and reads it back as far as the grid's size, as it
  /// does with a partial result for each block.
  bool is_gathered(int object) const {
    return flow_.objects[object].is_written &&
           std::ranges::any_of(flow_.accesses, [&](const MemoryAccess& access) {
             return access.object == object && access.reads &&
                    has_guard(access, [&](const Polynomial& negative) {
                      return symbols_.taint_of(negative).test(taint::grid_size + axis_);
                    });
           });
  }

  const Flow& flow_;
  const Symbols& symbols_;
  int grid_size_;
  unsigned axis_;
};

}  // namespace

void read_grid_strides(const Flow& flow, Signature& kernel) {
  if (flow.is_partial || flow.calls_unknown) return;
  for (unsigned axis = 0; axis < 3; ++axis)
    kernel.strides_by_grid[axis] =
        (flow.reads_block >> axis & 1) != 0 && GridStrideReader(flow, axis).run();
}

}  // namespace ktune::detail::frontend
