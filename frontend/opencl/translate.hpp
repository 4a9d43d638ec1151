#pragma once

// OpenCL C as CUDA C++, for the back ends that take only that.

#include "frontend/parser.hpp"

namespace ktune::detail::frontend::opencl {

/// Whether the source has a function of its own with the name of a built-in. That hides the
/// built-in from Clang, unless the parse has all of them declared beforehand.
bool overloads_built_in(const Parsed& parsed);

/// Gives the inspection its translation, and the expression that names each kernel there. Its
/// kernels must have been read.
void translate(const Parsed& parsed, Inspection& inspection);

}  // namespace ktune::detail::frontend::opencl
