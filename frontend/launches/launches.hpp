#pragma once

#include "core/work/source/launch_reading.hpp"
#include "frontend/tree.hpp"

namespace ktune::detail::frontend {

/// `kernel` is the definition of a kernel, or of one instance of a template.
LaunchReading read_launches(const Parsed& parsed, const clang::FunctionDecl& kernel);

}  // namespace ktune::detail::frontend
