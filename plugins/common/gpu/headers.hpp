#pragma once

#include <ktune/plugin.h>

#include <string>
#include <string_view>
#include <vector>

#include "plugins/common/environment.hpp"

namespace ktune::plugin::gpu {

/// The request's headers. Add to them with emplace or merge, so that the user's win.
Headers users_headers(const ktune_compile_request& request);

/// Small stand-ins for the parts of the C and C++ libraries that kernels use and run-time compilers
/// lack.
Headers standard_stand_ins();

/// What <hip/hip_runtime.h> gives a kernel on every platform, as <ktune/hip_names.h>.
Headers hip_names();

/// The request's source with `prelude` in front of all but its macros_size bytes, and with its line
/// numbers intact.
std::string with_prelude(std::string_view prelude, const ktune_compile_request& request);

/// Text for the end of a source, which instantiates each entry and keeps its address in a variable
/// called pointer_name(index). That leads to its symbol.
std::string entry_pointers(const ktune_compile_request& request);
std::string pointer_name(std::size_t index);

/// The names of those of `headers` that `source` can reach on any branch of any #if.
Strings headers_reached(std::string_view source, const Headers& headers);

/// The files of `folders` that `source` can reach on any branch of any #if, and the paths at which
/// a new file would hide one of them. Neither compiler reports what it read in every release.
std::vector<std::string> system_files(std::string_view source, const Headers& headers,
                                      const std::vector<std::string>& folders);

}  // namespace ktune::plugin::gpu
