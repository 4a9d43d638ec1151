#pragma once

// What a writable cache knows of its use, and eviction.

#include <cstdint>
#include <functional>
#include <map>

#include "cache/sql/database.hpp"

namespace ktune::detail {

/// Microseconds since 1970.
std::int64_t now();

struct Use {
  std::int64_t last_used = 0;
  std::int64_t hits = 0;
  bool trial = false;  ///< Only a search has wanted it, so bundles leave it out.
};

/// Look-ups that have not been written yet.
struct UsageBatch {
  std::map<std::int64_t, Use> by_id;
  std::map<Digest, std::int64_t> loaded;  ///< When each key was last known to be loaded.
  std::int64_t hits = 0;
  std::int64_t misses = 0;
  double saved_seconds = 0;

  bool empty() const { return by_id.empty() && loaded.empty() && hits == 0 && misses == 0; }
  void add(const UsageBatch& other);
};

void start_use(Database& database, std::int64_t id, bool trial);
Use use_of(Database& database, std::int64_t id);
void add_usage(Database& database, const UsageBatch& batch);
/// The totals, with `by_id` left empty.
UsageBatch total_usage(Database& database);

/// It differs after a record has been stored.
Digest last_record_of(Database& database);

/// Who has a binary loaded.
enum class Holder : std::uint8_t { nobody, this_store, another };
using HolderOf = std::function<Holder(const Digest& key)>;

/// Removes binaries last used before `cutoff`, and then the least recently used until the file is
/// well under `max_bytes`. What another store has loaded stays, and what this one has goes last and
/// never for its age. Records stay. Returns the latest use of any that went, or 0.
std::int64_t evict(Database& database, std::uint64_t max_bytes, const HolderOf& holder_of,
                   std::int64_t cutoff = 0);
/// Removes the kernels that have no binary left, and gives free pages back to the file system.
void shrink(Database& database);

}  // namespace ktune::detail
