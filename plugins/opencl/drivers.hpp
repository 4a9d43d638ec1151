#pragma once

// The ICD loader passes over a driver that does not load, and tells nobody why.

#include <string>

#include "plugins/common/strings.hpp"

namespace ktune::plugin::opencl {

/// The .icd files, and the libraries named by variables, that the loader would try.
Strings installed_drivers();

/// Loads one of those, or fails as KTUNE_ERROR_UNAVAILABLE with the reason.
void check_driver(const std::string& name);

}  // namespace ktune::plugin::opencl
