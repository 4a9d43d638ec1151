#pragma once

#include <string>

namespace ktune::plugin {

/// Hexadecimal digits that identify the exact build of a program or library, read without
/// loading it: its ELF build id, or else a hash of its contents. Empty if it cannot be read.
std::string fingerprint(const std::string& path);

/// The same for a vendor's program that has no build id and is too large to hash on a cache hit.
/// It covers the size and both ends, where an ELF file says how long each of its sections is.
std::string fingerprint_of_ends(const std::string& path);

}  // namespace ktune::plugin
