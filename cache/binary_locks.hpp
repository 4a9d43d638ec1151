#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "cache/placement.hpp"
#include "cache/usage.hpp"

namespace ktune::detail {

/// The binaries that a store's functions have loaded. Each is a shared lock in the cache's lock
/// file, so other processes see it at once, and it ends with the process. Thread-safe.
class BinaryLocks : public std::enable_shared_from_this<BinaryLocks> {
 public:
  /// It lasts as long as what is returned.
  std::shared_ptr<void> hold(const fs::path& database, const Digest& key);
  std::vector<Digest> keys();
  /// Takes the locks again after a fork, or if the lock file has been replaced.
  void renew();
  /// Tells who holds a key of that database. It is for one eviction.
  HolderOf holders_in(const fs::path& database);

 private:
  void renew(const fs::path& database);
  void release(const Digest& key);

  std::mutex mutex_;
  std::map<Digest, std::size_t> counts_;
  fs::path database_;
  Descriptor file_;
  std::optional<FileId> file_id_;
  std::uint32_t generation_ = 0;
};

}  // namespace ktune::detail
