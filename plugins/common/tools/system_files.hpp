#pragma once

#include <ktune/plugin.h>

#include <string>
#include <string_view>
#include <vector>

#include "plugins/common/strings.hpp"

namespace ktune::plugin {

/// The absolute paths in a Makefile rule that the compiler wrote, the places in /usr/local/include
/// and in `toolkit_folders` where a new file would hide one of them, and those where __has_include
/// would find one. Sorted.
Strings files_in_rule(std::string_view rule, const ktune_compile_request& request,
                      const Strings& toolkit_folders = {});

/// The absolute paths, in a linker's map, of the files whose code -l options put into the binary.
std::vector<std::string> linked_files(std::string_view map,
                                      const std::vector<std::string>& options);

}  // namespace ktune::plugin
