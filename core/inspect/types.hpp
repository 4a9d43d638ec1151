#pragma once

#include <ktune/signature.hpp>

#include "core/inspect/probes.hpp"
#include "core/inspect/unit.hpp"

namespace ktune::detail::inspect {

bool is_array(CXType type);
bool is_pointer(CXType type);  ///< Or a reference.

/// Whether the type, or what it points to, rests on a name that clang did not know. clang puts
/// int in such a name's place, or drops the member that has it.
bool is_unknown(CXType type, const Unit& unit);

/// The scalar and size of a canonical type that is not unknown.
Type describe(CXType type, Probes& probes);

}  // namespace ktune::detail::inspect
