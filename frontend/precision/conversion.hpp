#pragma once

// Sources that are written in double, in another precision.

#include "core/work/source/inspection.hpp"

namespace ktune::detail::frontend {

class Inspector;

/// Converts the request's unit, macros and instances, and has `inspector` read the result.
/// `reviewer` reads the source as it is written, if need be. Each keeps its own precompiled header.
Inspection inspect_in_precision(InspectRequest request, Precision precision, Inspector& inspector,
                                Inspector& reviewer);

}  // namespace ktune::detail::frontend
