#pragma once

#include <string>
#include <string_view>

namespace ktune::detail::translate {

/// Whether the library has this function of OpenCL C.
bool is_built_in_function(std::string_view name);

/// Whether OpenCL C 1.2 also has it under that name, so that a source cannot have it to itself.
bool is_standard_function(std::string_view name);

/// The parts of the library that a translated source needs, to go in front of it.
std::string library_for(std::string_view source);

}  // namespace ktune::detail::translate
