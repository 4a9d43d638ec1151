#include "base/digest.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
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

Digest stamp_of_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return hash_values(status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

Digest stamp_of_files(const std::vector<std::string>& paths) {
  Writer writer;
  for (const std::string& path : paths) writer(stamp_of_file(path));
  return hash_bytes(writer.take());
}

}  // namespace ktune::detail
