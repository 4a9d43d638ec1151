#pragma once

#include <string>

namespace ktune::plugin {

/// Hexadecimal digits that identify the exact build of a program or library, read without
/// loading it: its ELF build id, or else a hash of its contents. Empty if it cannot be read.
std::string fingerprint(const std::string& path);

}  // namespace ktune::plugin
