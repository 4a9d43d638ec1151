#include <algorithm>

#include "frontend/flow/facts.hpp"

namespace ktune::detail::frontend {
namespace {

Axes axes_in(const Taint& all, std::size_t first) {
  return static_cast<Axes>((all >> first & taint::threads).to_ulong());
}

/// The axes along which the address has blockIdx * blockDim, and so counts through the range.
Axes paired_axes(const Symbols& symbols, const Polynomial& offset) {
  Axes paired = 0;
  symbols.each_part(offset, [&](const Polynomial& part) {
    for (const auto& [monomial, factor] : part) {
      if (symbols.taint_of(monomial)[taint::block_size])
        paired |= symbols.growth_of(monomial) >> taint::block;
    }
  });
  return paired;
}

/// Whether it stores what it has made of the very element, as += does.
bool updates(const Flow& flow, const MemoryAccess& access) {
  return access.accumulates ||
         (access.writes && flow.symbols.taint_of(access.stored)[flow.objects[access.object].bit] &&
          std::ranges::any_of(flow.accesses, [&](const MemoryAccess& other) {
            return other.reads && other.object == access.object && other.offset == access.offset;
          }));
}

/// The axes along which a condition compares the index with nothing but the number of threads.
Axes compared_with_grid(const Symbols& symbols, const Guard& guard) {
  Axes axes = 0;
  if (!guard.negative || (guard.taint & ~taint::built_in).any()) return axes;
  for (const auto& [monomial, factor] : *guard.negative) {
    const Taint own = symbols.taint_of(monomial);
    if (own[taint::block_size] && !symbols.is_index({{monomial, 1}}))
      axes |= axes_in(own, taint::grid_size) & axes_in(guard.taint, taint::thread);
  }
  return axes;
}

/// The axes along which a thread beyond the range would make this access count.
Axes exposed_axes(const Flow& flow, const MemoryAccess& access) {
  const Symbols& symbols = flow.symbols;
  Axes covered = 0;
  Axes covered_in_block = 0;
  for (const int guard : access.guards) {
    covered |= flow.guards[guard].covers;
    covered_in_block |= flow.guards[guard].covers_in_block;
  }
  const Taint place = symbols.taint_of(access.offset);
  const Taint stored = symbols.taint_of(access.stored);
  Axes exposed = symbols.growth_of(access.offset) & all_axes & ~covered;
  if ((exposed & covered_in_block) != 0)
    exposed &= ~covered_in_block | paired_axes(symbols, access.offset);
  // What every block does alike does not depend on where the range ends.
  if ((place & taint::blocks).none()) exposed &= ~flow.reads_block;

  if (updates(flow, access)) {
    // A thread adds nothing if it has what it adds from accesses that were guarded themselves.
    const bool is_gathered =
        (stored & taint::threads).any() && symbols.growth_of(access.stored) == 0;
    const bool is_clamped = axes_in(place, taint::thread) != 0 && axes_in(place, taint::block) != 0;
    const bool has_own_place = (symbols.growth_of(access.offset) & all_axes) != 0;
    if (!has_own_place && (!is_gathered || (is_clamped && symbols.is_index(access.offset))))
      exposed |=
          (flow.reads_thread | flow.reads_block) == 0 ? 1U : flow.reads_thread & ~covered_in_block;
  }
  // The number of blocks alone serves to place a result of each block, with any range.
  if (place[taint::block_size] || (place & taint::threads).any())
    exposed |= axes_in(place, taint::grid_size);
  if (stored[taint::block_size]) exposed |= axes_in(stored, taint::grid_size);
  return exposed;
}

bool is_per_block(const Flow& flow, const MemoryAccess& access) {
  const Axes grows = flow.symbols.growth_of(access.offset);
  Axes by_thread = grows & all_axes;
  for (const int each : access.guards) {
    const Guard& guard = flow.guards[each];
    if (guard.negative && (guard.taint & ~taint::threads).none() &&
        std::ranges::all_of(*guard.negative, [&](const auto& term) {
          return term.first.empty() || flow.symbols[term.first[0]].kind == Atom::Kind::thread;
        }))
      by_thread &= ~guard.covers_in_block;
  }
  if (by_thread != 0) return false;
  return (grows >> taint::block & ~paired_axes(flow.symbols, access.offset)) != 0 &&
         (flow.reads_thread != 0 || flow.hides_threads);
}

}  // namespace

void read_guards(const Flow& flow, Signature& kernel) {
  Axes read = flow.reads_thread | flow.reads_block;
  Axes unguarded = 0;
  for (const MemoryAccess& access : flow.accesses) {
    if (flow.objects[access.object].kind != Object::Kind::global) continue;
    unguarded |= exposed_axes(flow, access);
    kernel.writes_per_block =
        kernel.writes_per_block || (access.writes && is_per_block(flow, access));
  }
  Axes guarded = 0;
  Axes guarded_in_block = 0;
  for (const Guard& guard : flow.guards) {
    guarded |= guard.is_equality ? 0 : guard.covers;
    guarded_in_block |= guard.covers_in_block;
    unguarded |= compared_with_grid(flow.symbols, guard);
  }
  if (flow.is_partial) {
    // What was not followed is taken to be guarded only where some guard was seen.
    read |= (1U << kernel.dimensions) - 1;
    unguarded |= read & ~guarded_in_block;
  }
  for (unsigned axis = 0; axis < 3; ++axis) {
    kernel.reads_index[axis] = (read >> axis & 1) != 0;
    kernel.has_guard[axis] = (guarded >> axis & 1) != 0;
    kernel.unguarded[axis] = (unguarded >> axis & 1) != 0;
  }
}

}  // namespace ktune::detail::frontend
