#pragma once

#include <ktune/plugin.h>

#include <string>
#include <string_view>
#include <vector>

namespace ktune::plugin::host {

/// The absolute paths in a Makefile rule that the compiler wrote, the places in /usr/local/include
/// where a new file would hide one of them, and those where __has_include would find one. Sorted.
std::vector<std::string> system_files(std::string_view rule, const ktune_compile_request& request);

/// The absolute paths, in a linker's map, of the files whose code -l options put into the binary.
std::vector<std::string> linked_files(std::string_view map,
                                      const std::vector<std::string>& options);

}  // namespace ktune::plugin::host
