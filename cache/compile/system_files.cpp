#include "cache/compile/system_files.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

namespace ktune::detail {
namespace {

/// The change time catches an edit that keeps the size and puts the modification time back.
Digest stamp_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return hash_values(status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace

Digest SystemFiles::stamp(const std::vector<HashedFile>& files) {
  Writer writer;
  for (const HashedFile& file : files) writer(stamp_of(file.name));
  return hash_bytes(writer.take());
}

Digest SystemFiles::contents(const std::string& path) {
  const Digest stamp = stamp_of(path);
  if (stamp == Digest()) return {};
  const std::scoped_lock lock(mutex_);
  auto& [known_stamp, digest] = known_[path];
  if (known_stamp != stamp) {
    known_stamp = stamp;
    try {
      digest = hash_bytes(read_file(path).bytes);
    } catch (const InputError&) {
      digest = {};  // The compiler could not read it either.
    }
  }
  return digest;
}

void SystemFiles::record(std::vector<HashedFile>& files) {
  for (HashedFile& file : files) file.digest = contents(file.name);
}

std::string SystemFiles::first_change(const std::vector<HashedFile>& files, bool installed_only) {
  for (const HashedFile& file : files) {
    const Digest digest = contents(file.name);
    if (digest == file.digest || (digest == Digest() && installed_only)) continue;
    return fmt::format("the system header {} {}", file.name,
                       digest == Digest()        ? "is gone"
                       : file.digest == Digest() ? "is new"
                                                 : "has changed");
  }
  return {};
}

}  // namespace ktune::detail
