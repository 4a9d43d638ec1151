#pragma once

#include "base/files.hpp"

namespace ktune::detail {

/// Enough of a file's status to tell that it has been written to or replaced.
struct FileState {
  FileId id;
  std::int64_t size = -1;  ///< -1 if there is no file.
  std::int64_t changed_ns = 0;

  friend bool operator==(const FileState&, const FileState&) = default;
  /// Whether a further change now might leave its time as it is.
  bool is_fresh() const;
};
FileState state_of(const fs::path& path);
/// Waits until a copy that may be under way has ended.
void await_rest(const fs::path& path);

}  // namespace ktune::detail
