#pragma once

// SQLite ties a log to its database by name alone. If another database is copied or moved into the
// place of the first, it applies the old log to that, and so destroys it. Here every transaction
// stamps the cache with a random number and names the stamp before it. A log then holds the stamp
// of the file that it was written for, and of no other.

#include "cache/sql/database.hpp"

namespace ktune::detail {

/// The present stamp, of the database at `path` as its connection sees it.
std::string read_stamp(Database& database, const fs::path& path);
/// Within a transaction. `earlier` is what read_stamp gave at its start.
void write_stamp(Database& database, const std::string& earlier);

/// Whether the write-ahead log or the rollback journal beside it was written for another file.
bool has_foreign_log(const fs::path& path);
/// Removes such a log. Connections to the earlier file must not be used again.
void remove_foreign_log(const fs::path& path);

}  // namespace ktune::detail
