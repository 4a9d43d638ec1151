#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/archive.hpp"

namespace ktune::detail {

/// An XXH3-128 hash.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  std::string hex() const;
  std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }
  /// The zero digest if there are not 16 bytes.
  static Digest from_bytes(std::string_view bytes);

  friend auto operator<=>(const Digest&, const Digest&) = default;
};
KTUNE_FIELDS(Digest, v.high, v.low)

Digest hash_bytes(std::string_view bytes);

/// Of a file's inode, size and times, or zero if there is none. The change time catches an edit
/// that keeps the size and puts the modification time back.
Digest stamp_of_file(const std::string& path);
Digest stamp_of_files(const std::vector<std::string>& paths);

/// Hashes values with their lengths, so that ("ab", "c") and ("a", "bc") differ.
template <class... Ts>
Digest hash_values(const Ts&... values) {
  return hash_bytes(encode(values...));
}

}  // namespace ktune::detail
