#include "cache/binary_locks.hpp"

#include <fcntl.h>

#include "base/process.hpp"

namespace ktune::detail {
namespace {

/// The key's byte lies beyond those of the turns to compile.
struct flock lock_of(const Digest& key, short type) {
  const auto offset = static_cast<off_t>((std::uint64_t{1} << 60) + (key.low >> 8));
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
}

void set_lock(const Descriptor& file, const Digest& key, short type) {
  struct flock range = lock_of(key, type);
  if (file) fcntl(file.get(), F_OFD_SETLK, &range);
}

}  // namespace

std::shared_ptr<void> BinaryLocks::hold(const fs::path& database, const Digest& key) {
  const std::scoped_lock lock(mutex_);
  if (generation_ != fork_generation() || database.native() != database_.native()) renew(database);
  if (counts_[key]++ == 0) set_lock(file_, key, F_RDLCK);
  return {nullptr, [self = shared_from_this(), key](void*) { self->release(key); }};
}

void BinaryLocks::release(const Digest& key) {
  const std::scoped_lock lock(mutex_);
  if (--counts_[key] != 0) return;
  counts_.erase(key);
  // A child's descriptor is its parent's until it is renewed.
  if (generation_ == fork_generation()) set_lock(file_, key, F_UNLCK);
}

std::vector<Digest> BinaryLocks::keys() {
  const std::scoped_lock lock(mutex_);
  std::vector<Digest> keys;
  keys.reserve(counts_.size());
  for (const auto& [key, count] : counts_) keys.push_back(key);
  return keys;
}

void BinaryLocks::renew() {
  const std::scoped_lock lock(mutex_);
  if (!counts_.empty() &&
      (generation_ != fork_generation() || file_id(side_file(database_, "-lock")) != file_id_))
    renew(database_);
}

void BinaryLocks::renew(const fs::path& database) {
  database_ = database;
  generation_ = fork_generation();
  Descriptor file = exists(database.native()) ? open_lock_file(database) : Descriptor();
  for (const auto& [key, count] : counts_) set_lock(file, key, F_RDLCK);
  file_ = std::move(file);
  file_id_ = file_id(side_file(database, "-lock"));
}

HolderOf BinaryLocks::holders_in(const fs::path& database) {
  return [this, database, is_renewed = false](const Digest& key) mutable {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(is_renewed, true)) renew(database);
    struct flock range = lock_of(key, F_WRLCK);
    if (file_ && fcntl(file_.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK)
      return Holder::another;
    return counts_.contains(key) ? Holder::this_store : Holder::nobody;
  };
}

}  // namespace ktune::detail
