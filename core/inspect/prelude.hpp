#pragma once

#include <string>

#include "core/inspect/inspector.hpp"

namespace ktune::detail::inspect {

/// What is read ahead of the source, in place of the toolkit's and the system's headers.
std::string prelude_for(const InspectRequest& request);

}  // namespace ktune::detail::inspect
