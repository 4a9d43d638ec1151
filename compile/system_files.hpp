#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "compile/inputs.hpp"

namespace ktune::detail {

/// Asks a worker for the digests that its machine has.
struct HashFiles {
  static constexpr Operation operation = Operation::hash_files;
  using Reply = std::vector<HashedFile>;
  std::vector<HashedFile> files;
};
KTUNE_FIELDS(HashFiles, v.files)

/// Tells whether toolkit and system headers are still what a binary was compiled with.
class SystemFiles {
 public:
  /// Of the files' sizes, inodes and times. While it holds, their contents need not be read.
  static Digest stamp(const std::vector<HashedFile>& files);

  /// Fills in each file's digest.
  void record(std::vector<HashedFile>& files);
  /// The first file that differs, in words, or empty. With `installed_only`, a missing one is fine.
  std::string first_change(const std::vector<HashedFile>& files, bool installed_only,
                           std::string_view role = "system header");

 private:
  Digest contents(const std::string& path);

  std::mutex mutex_;
  std::map<std::string, std::pair<Digest, Digest>> known_;  ///< Each file's stamp and digest.
};

}  // namespace ktune::detail
