#pragma once

#include "frontend/module.hpp"

namespace ktune::detail {

/// Opens the front end, and Clang with it, on the first call. Throws Error if either is missing.
FrontendFunction& load_frontend();

}  // namespace ktune::detail
