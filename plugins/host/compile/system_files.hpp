#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ktune::plugin::host {

/// The absolute paths in a Makefile rule that the compiler wrote, and the places in
/// /usr/local/include where a new file would hide one of them. Sorted.
std::vector<std::string> system_files(std::string_view rule);

}  // namespace ktune::plugin::host
