// What a Fortran variable holds in place of a handle. Compilers copy such a variable bit for bit in
// some places, and finalise both copies. So a reference names a slot and that slot's generation:
// the first release ends it, and a later use or release finds nothing. Only ktune.f90 calls these.

#include <deque>
#include <mutex>

#include "c/handle.hpp"

using namespace ktune::c;

namespace ktune::c {

struct Slot {
  std::atomic<std::int64_t> generation{1};
  const void* handle = nullptr;
  const void* home = nullptr;      ///< The variable that it was made for.
  const void* stand_in = nullptr;  ///< A temporary through which it was assigned to that.
  Slot* next_free = nullptr;
};

}  // namespace ktune::c

namespace {

/// What a variable held before it was assigned to.
struct Overwritten {
  const Slot* slot;
  std::int64_t generation;
  Owner<const void> handle;
};

struct Slots {
  std::mutex mutex;
  std::deque<Slot> all;
  Slot* free = nullptr;
  /// In `u = u([2, 1])`, the source of the second assignment is a copy of what the first has
  /// overwritten. So those are kept until some variable is next made or released.
  std::deque<Overwritten> overwritten;
};
constexpr std::size_t most_overwritten = 256;

/// It is never destroyed, since a variable may be finalised while the process exits.
Slots& slots() {
  static Slots& kept = *new Slots;
  return kept;
}

const Handle no_handle(Handle::Sort::released);

}  // namespace

struct ktune_fortran_reference {
  Slot* slot;
  std::int64_t generation;
};

namespace {

bool is_live(const ktune_fortran_reference& reference) {
  return reference.slot != nullptr && reference.slot->generation == reference.generation;
}

/// With the lock held. What it referred to joins those that are overwritten.
void rebind(Slots& table, ktune_fortran_reference& reference, Owner<const void> handle) {
  if (is_live(reference)) {
    Slot& slot = *reference.slot;
    table.overwritten.push_back(
        {&slot, slot.generation++, Owner<const void>(std::exchange(slot.handle, nullptr))});
    slot.next_free = std::exchange(table.free, &slot);
  }
  reference = {};
  if (!handle) return;
  Slot& slot = table.free == nullptr ? table.all.emplace_back() : *table.free;
  table.free = std::exchange(slot.next_free, nullptr);
  slot.handle = handle.release();
  slot.home = &reference;
  slot.stand_in = nullptr;
  reference = {&slot, slot.generation};
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// Never null, which would mean the default session or stream.
const void* ktune_fortran_handle(const ktune_fortran_reference* reference) {
  return is_live(*reference) ? reference->slot->handle : &no_handle;
}

/// Releases what it refers to, and takes over `handle`, which may be null.
ktune_error_t* ktune_fortran_reset(ktune_fortran_reference* reference, const void* handle) {
  return guard(__func__, [&] {
    Owner<const void> taken(handle == &no_handle ? nullptr : handle);
    std::deque<Overwritten> dropped;  // They end with no lock held.
    Slots& table = slots();
    const std::scoped_lock lock(table.mutex);
    rebind(table, *reference, std::move(taken));
    dropped.swap(table.overwritten);
  });
}

/// gfortran assigns a component through a temporary copy of it, which version 12 then finalises.
ktune_error_t* ktune_fortran_assign(ktune_fortran_reference* reference,
                                    const ktune_fortran_reference* source) {
  return guard(__func__, [&] {
    Owner<const void> dropped;
    Slots& table = slots();
    const std::scoped_lock lock(table.mutex);
    const void* handle = is_live(*source) ? source->slot->handle : nullptr;
    for (const Overwritten& each : table.overwritten) {
      if (each.slot == source->slot && each.generation == source->generation)
        handle = each.handle.get();
    }
    const void* const home = is_live(*reference) ? reference->slot->home : reference;
    ktune_retain(handle);
    rebind(table, *reference, Owner<const void>(handle));
    if (reference->slot != nullptr && home != reference) {
      reference->slot->home = home;
      reference->slot->stand_in = reference;
    }
    if (table.overwritten.size() <= most_overwritten) return;
    dropped = std::move(table.overwritten.front().handle);
    table.overwritten.pop_front();
  });
}

ktune_error_t* ktune_fortran_finalise(ktune_fortran_reference* reference) {
  if (!is_live(*reference) || reference->slot->stand_in == reference) return nullptr;
  return ktune_fortran_reset(reference, nullptr);
}
}
#pragma GCC visibility pop
