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

struct Slots {
  std::mutex mutex;
  std::deque<Slot> all;
  Slot* free = nullptr;
};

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

#pragma GCC visibility push(default)
extern "C" {

/// Never null, which would mean the default session or stream.
const void* ktune_fortran_handle(const ktune_fortran_reference* reference) {
  const Slot* slot = reference->slot;
  return slot != nullptr && slot->generation == reference->generation ? slot->handle : &no_handle;
}

/// Releases what it refers to, and takes over `handle`, which may be null.
ktune_error_t* ktune_fortran_reset(ktune_fortran_reference* reference, const void* handle) {
  return guard(__func__, [&] {
    Owner<const void> taken(handle == &no_handle ? nullptr : handle);
    Owner<const void> dropped;
    Slots& table = slots();
    const std::scoped_lock lock(table.mutex);
    if (ktune_fortran_handle(reference) != &no_handle) {
      Slot& slot = *reference->slot;
      ++slot.generation;
      dropped.reset(std::exchange(slot.handle, nullptr));
      slot.next_free = std::exchange(table.free, &slot);
    }
    *reference = {};
    if (!taken) return;
    Slot& slot = table.free == nullptr ? table.all.emplace_back() : *table.free;
    table.free = std::exchange(slot.next_free, nullptr);
    slot.handle = taken.release();
    slot.home = reference;
    slot.stand_in = nullptr;
    *reference = {&slot, slot.generation};
  });
}

/// gfortran assigns a component through a temporary copy of it, which version 12 then finalises.
ktune_error_t* ktune_fortran_assign(ktune_fortran_reference* reference, const void* handle) {
  const bool is_live = ktune_fortran_handle(reference) != &no_handle;
  const void* const home = is_live ? reference->slot->home : reference;
  ktune_retain(handle);
  ktune_error_t* const error = ktune_fortran_reset(reference, handle);
  if (reference->slot != nullptr && home != reference) {
    reference->slot->home = home;
    reference->slot->stand_in = reference;
  }
  return error;
}

ktune_error_t* ktune_fortran_finalise(ktune_fortran_reference* reference) {
  if (ktune_fortran_handle(reference) == &no_handle || reference->slot->stand_in == reference)
    return nullptr;
  return ktune_fortran_reset(reference, nullptr);
}
}
#pragma GCC visibility pop
