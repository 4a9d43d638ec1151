#pragma once

// What a writable cache knows of its use, and eviction.

#include <cstdint>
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
  std::int64_t hits = 0;
  std::int64_t misses = 0;
  double saved_seconds = 0;

  bool empty() const { return by_id.empty() && hits == 0 && misses == 0; }
};

void start_use(Database& database, std::int64_t id, bool trial);
Use use_of(Database& database, std::int64_t id);
void add_usage(Database& database, const UsageBatch& batch);
/// The totals, with `by_id` left empty.
UsageBatch total_usage(Database& database);

/// Removes binaries last used before `cutoff`, and then the least recently used until the file is
/// well under `max_bytes`. Records stay. Returns the latest use of any that went, or 0.
std::int64_t evict(Database& database, std::uint64_t max_bytes, std::int64_t cutoff = 0);
/// Removes the kernels that have no binary left, and gives free pages back to the file system.
void shrink(Database& database);

}  // namespace ktune::detail
