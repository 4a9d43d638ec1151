#pragma once

// Writing an export over an earlier one, without losing the records that the earlier one has.

#include <ktune/cache.hpp>
#include <ktune/error.hpp>

#include "base/files.hpp"
#include "base/stored_files.hpp"

namespace ktune::detail {

/// An export has failed through no fault of the cache. It is no CacheError, since read_whole puts
/// the cache's name before the message of those.
class ExportFailure : public Error {
 public:
  using Error::Error;
};

/// Makes the exports into one folder take turns. The file itself cannot be locked, since it is
/// replaced, and a lock file would end up in version control.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& file);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  Descriptor folder_;
};

/// Whether the file is an earlier export of that kind. Any other file is an InputError: a slip of
/// the hand must not cost a source or a cache.
bool has_earlier(const fs::path& file, StoredKind wanted);
/// Writes the records as text, together with those that the file has already.
CacheCounts merge_into_text(const fs::path& file, const std::vector<Record>& records);
/// The records of a bundle that say something which the cache's do not.
std::vector<Record> records_only_in(const fs::path& file, const std::vector<Record>& cached);

}  // namespace ktune::detail
