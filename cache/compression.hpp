#pragma once

// Payloads are stored as Zstandard frames.

#include <string>
#include <string_view>
#include <vector>

namespace ktune::detail {

std::string compress(std::string_view bytes);
/// Wraps bytes so that they can be appended to what compress gave. decompress passes over them.
std::string skipped_frame(std::string_view bytes);
/// Throws CacheError if the bytes are malformed.
std::string decompress(std::string_view bytes);
/// Splits a payload into what compress gave, and the bytes of each skipped frame after that.
std::vector<std::string_view> frames_of(std::string_view bytes);

}  // namespace ktune::detail
