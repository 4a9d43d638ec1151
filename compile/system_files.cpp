#include "compile/system_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/process.hpp"

namespace ktune::detail {
namespace {

/// A header from a Python package moves with its environment. If that environment is gone, the one
/// that this ktune is installed in stands for it.
std::string present_path(const std::string& recorded) {
  constexpr std::string_view packages = "-packages/";
  const std::string& own = private_folder().native();
  const std::size_t old_at = recorded.rfind(packages);
  const std::size_t own_at = own.rfind(packages);
  if (old_at == std::string::npos || own_at == std::string::npos ||
      access(recorded.substr(0, old_at + packages.size()).c_str(), F_OK) == 0)
    return recorded;
  return own.substr(0, own_at) + recorded.substr(old_at);
}

}  // namespace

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
    const Digest digest = contents(present_path(file.name));
    if (digest == file.digest || (digest == Digest() && installed_only)) continue;
    return fmt::format("the {} {} {}", role, file.name,
                       digest == Digest()        ? "is gone"
                       : file.digest == Digest() ? "is new"
                                                 : "has changed");
  }
  return {};
}

}  // namespace ktune::detail
