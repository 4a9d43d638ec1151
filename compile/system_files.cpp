#include "compile/system_files.hpp"

#include <fmt/core.h>

namespace ktune::detail {

Digest SystemFiles::stamp(const std::vector<HashedFile>& files) {
  Writer writer;
  for (const HashedFile& file : files) writer(stamp_of_file(file.name));
  return hash_bytes(writer.take());
}

Digest SystemFiles::contents(const std::string& path) {
  const Digest stamp = stamp_of_file(path);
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

std::string SystemFiles::first_change(const std::vector<HashedFile>& files, bool installed_only,
                                      std::string_view role) {
  for (const HashedFile& file : files) {
    const Digest digest = contents(file.name);
    if (digest == file.digest || (digest == Digest() && installed_only)) continue;
    return fmt::format("the {} {} {}", role, file.name,
                       digest == Digest()        ? "is gone"
                       : file.digest == Digest() ? "is new"
                                                 : "has changed");
  }
  return {};
}

}  // namespace ktune::detail
