#pragma once

// The CUDA C++ that stands for OpenCL's types and built-in functions. Its text is in library/.

#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace ktune::detail::frontend::opencl {

/// The library's function for a built-in: "sin" for native_sin, and "convert" for convert_int4_sat.
/// "barrier" is the one that is no part of the library.
std::optional<std::string> built_in_named(std::string_view name);

/// The parts that give these names, with all that they need, in the namespace __cl.
std::string library_for(std::set<std::string> names);

}  // namespace ktune::detail::frontend::opencl
