#pragma once

// What the types of a kernel's variables say about sharing them.

#include <ktune/signature.hpp>

#include "jit/launch/shared_variable.hpp"

namespace ktune::detail {

Replica make_replica(const Module& module, const Signature& signature,
                     const DeviceVariable& declared);

/// Notes what a kernel that writes the variable may put in its pointers.
void note_pointers(const Signature& signature, const DeviceVariable& declared,
                   SharedVariable& variable);

/// Whether `holder` has a pointer that suits a part of `target`, and can be written through.
bool may_write_through(const Signature& signature, const DeviceVariable& holder,
                       const DeviceVariable& target);

}  // namespace ktune::detail
