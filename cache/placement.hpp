#pragma once

// What the place of a cache allows: who can change it, and how its file system shares it.

#include <cstdint>
#include <string>

#include "base/files.hpp"

namespace ktune::detail {

/// "cache.db" and "-wal" give "cache.db-wal".
fs::path side_file(const fs::path& database, const char* suffix);

/// Opens the file whose byte ranges processes lock to agree on who does what. It fails if the
/// folder cannot be written.
Descriptor open_lock_file(const fs::path& database);
/// Locks one byte for as long as the descriptor is open. Returns 0 or errno, and does not wait.
int try_lock(const Descriptor& file, std::int64_t offset);

/// Waits for the right to move or remove the database's files, for at most ten seconds.
Descriptor take_turn_to_mend(const fs::path& database);

enum class Sharing : std::uint8_t {
  local,     ///< Locks and shared mappings work, so readers need never wait.
  network,   ///< Locks work, across machines too, but shared mappings may not.
  lockless,  ///< Two writers could not keep out of each other's way.
};
Sharing sharing_of(const fs::path& database);

/// How another user could have changed the database, or empty if none could.
std::string reason_to_distrust(const fs::path& database);

/// Makes the file and any missing folders, for this user alone. Throws CacheError.
void create_privately(const fs::path& database);

/// A place on this machine that stands in for a cache that cannot be locked.
fs::path private_stand_in(const fs::path& database);

}  // namespace ktune::detail
