#include "plugins/common/fingerprint.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <vector>

#include "base/system/elf.hpp"
#include "plugins/common/descriptor.hpp"

namespace ktune::plugin {
namespace {

std::string content_hash(int file) {
  std::vector<char> chunk(1 << 18);
  XXH3_state_t state;
  XXH3_128bits_reset(&state);
  ssize_t size = 0;
  while ((size = read(file, chunk.data(), chunk.size())) > 0) {
    XXH3_128bits_update(&state, chunk.data(), static_cast<std::size_t>(size));
  }
  if (size < 0) return {};
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

std::string fingerprint(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.number() < 0) return {};
  const std::string id = read_build_id(file.number());
  if (id.empty()) return content_hash(file.number());
  return fmt::format("{:02x}", fmt::join(std::vector<unsigned char>(id.begin(), id.end()), ""));
}

std::string fingerprint_of_ends(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t size = lseek(file.number(), 0, SEEK_END);
  if (size < 0) return {};
  const off_t end = std::min<off_t>(size, 1 << 15);
  std::vector<char> bytes(2 * end);
  if (pread(file.number(), bytes.data(), end, 0) != end ||
      pread(file.number(), bytes.data() + end, end, size - end) != end) {
    return {};
  }
  return fmt::format("{:016x}", XXH3_64bits_withSeed(bytes.data(), bytes.size(), size));
}

}  // namespace ktune::plugin
