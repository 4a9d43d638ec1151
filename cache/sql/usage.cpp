#include "cache/sql/usage.hpp"

#include <chrono>
#include <vector>

#include "cache/sql/rows.hpp"
#include "cache/sql/trials.hpp"

namespace ktune::detail {
namespace {

std::uint64_t used_bytes(Database& database) {
  return (database.number("PRAGMA page_count") - database.number("PRAGMA freelist_count")) *
         database.number("PRAGMA page_size");
}

}  // namespace

std::int64_t now() {
  using namespace std::chrono;
  return duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
}

void start_use(Database& database, std::int64_t id, bool trial) {
  database.run("INSERT OR REPLACE INTO usage VALUES(?, ?, 0, ?)", id, now(), trial);
}

Use use_of(Database& database, std::int64_t id) {
  Query row = database.query("SELECT last_used, hits, trial FROM usage WHERE id = ?", id);
  return row.next() ? Use{row.integer(0), row.integer(1), row.integer(2) != 0} : Use{};
}

void add_usage(Database& database, const UsageBatch& batch) {
  if (batch.empty()) return;
  for (const auto& [id, use] : batch.by_id) {
    database.run(
        "UPDATE usage SET last_used = max(last_used, ?), hits = hits + ?, trial = trial AND ? "
        "WHERE id = ?",
        use.last_used, use.hits, use.trial, id);
  }
  database.run(
      "INSERT INTO counters VALUES('hits', ?), ('misses', ?), ('saved_seconds', ?) "
      "ON CONFLICT(name) DO UPDATE SET value = value + excluded.value",
      batch.hits, batch.misses, batch.saved_seconds);
}

UsageBatch total_usage(Database& database) {
  UsageBatch total;
  for (Query rows = database.query("SELECT name, value FROM counters"); rows.next();) {
    if (rows.bytes(0) == "hits") total.hits = rows.integer(1);
    if (rows.bytes(0) == "misses") total.misses = rows.integer(1);
    if (rows.bytes(0) == "saved_seconds") total.saved_seconds = rows.real(1);
  }
  return total;
}

std::int64_t evict(Database& database, std::uint64_t max_bytes, std::int64_t cutoff) {
  const bool over = used_bytes(database) > max_bytes;
  if (!over && cutoff == 0) return 0;
  // Going a tenth under the cap keeps the next stores from each paying for this scan.
  const std::uint64_t goal = over ? max_bytes - max_bytes / 10 : max_bytes;
  std::vector<std::pair<std::int64_t, std::int64_t>> oldest_first;
  for (Query rows = database.query("SELECT last_used, id FROM usage ORDER BY 1"); rows.next();) {
    oldest_first.emplace_back(rows.integer(0), rows.integer(1));
  }
  std::int64_t latest = 0;
  for (const auto& [last_used, id] : oldest_first) {
    if (last_used >= cutoff && used_bytes(database) <= goal) break;
    remove_binary(database, id);
    latest = last_used;
  }
  // Trials are small and took long, so they go only with age, or once no binary is left.
  while (remove_oldest_search(database, used_bytes(database) > max_bytes ? INT64_MAX : cutoff))
    continue;
  shrink(database);
  return latest;
}

void shrink(Database& database) {
  database.run(
      "DELETE FROM kernels WHERE source_digest NOT IN (SELECT source_digest FROM binaries)");
  database.execute("PRAGMA incremental_vacuum");
}

}  // namespace ktune::detail
