#include "core/base/digest.hpp"

#include <fmt/core.h>
#include <xxhash.h>

namespace ktune::detail {

std::string Digest::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

Digest Digest::from_bytes(std::string_view bytes) {
  Digest digest;
  if (bytes.size() == sizeof digest) bytes.copy(reinterpret_cast<char*>(&digest), sizeof digest);
  return digest;
}

Digest hash_bytes(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

}  // namespace ktune::detail
