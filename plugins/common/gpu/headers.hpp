#pragma once

#include <ktune/plugin.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ktune::plugin::gpu {

/// The headers that a compiler gets in memory, by the name that includes them.
using Headers = std::map<std::string, std::string, std::less<>>;

/// The request's headers, and small stand-ins for the parts of the C and C++ libraries that
/// kernels use and run-time compilers lack. Add to them with emplace, so that the user's win.
Headers common_headers(const ktune_compile_request& request);

/// The request's source, after the header called `prelude` and with its line numbers intact.
std::string with_prelude(std::string_view prelude, const ktune_compile_request& request);

/// The files of `folders` that `source` can reach on any branch of any #if, and the paths at which
/// a new file would hide one of them. Neither compiler reports what it read in every release.
std::vector<std::string> system_files(std::string_view source, const Headers& headers,
                                      const std::vector<std::string>& folders);

}  // namespace ktune::plugin::gpu
