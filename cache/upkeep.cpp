#include "cache/upkeep.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cache/sql/faults.hpp"
#include "cache/sql/layers.hpp"
#include "cache/sql/rows.hpp"
#include "cache/sql/usage.hpp"

namespace ktune::detail {
namespace {

/// Removes things, after replacing a cache that is too damaged for that. Returns what went.
CacheCounts remove_from(Store& store, const Layer::Body& remove) {
  store.flush(usual_patience);
  Layer& cache = store.layers().cache();
  CacheCounts gone;
  if (!exists(cache.path().native())) return gone;
  naming(cache, [&] {
    std::string damage;
    try {
      cache.read([&](Database& database) { damage = structural_damage(database); });
    } catch (const SqlError& error) {
      if (!error.is_damage()) throw;
      damage = error.what();
    }
    if (const std::string done = damage.empty() ? "" : cache.replace_damaged(); !done.empty())
      cache.warn_once(fmt::format("{} is damaged; {}", cache.title(), done));
    cache.write([&](Database& database) {
      const CacheCounts before = count_rows(database);
      remove(database);
      shrink(database);
      const CacheCounts after = count_rows(database);
      gone = {before.binaries - after.binaries, before.records - after.records,
              before.kernels - after.kernels, before.bytes - std::min(before.bytes, after.bytes)};
    });
    // The file shrinks only when the log is folded back into it.
    cache.settle(Seconds(1));
  });
  return gone;
}

}  // namespace

void read_whole(Store& store, const LayerInfo& file,
                const std::function<void(const Contents&)>& body) {
  for (Layer* layer : store.layers().files()) {
    if (layer != &file) continue;
    read_or_fail(*layer, [&](Database& database) {
      // An open statement holds one snapshot for all the reads that follow.
      Query snapshot = database.query("SELECT name FROM sqlite_master");
      snapshot.next();
      body(Contents(database));
    });
  }
}

CacheStats stats_of(Store& store, std::uint64_t max_bytes) {
  store.flush();
  CacheStats stats{store.layers().cache().path(), {}, max_bytes};
  read_or_fail(store.layers().cache(), [&](Database& database) {
    stats.contents = count_rows(database);
    const UsageBatch total = total_usage(database);
    stats.hits = total.hits;
    stats.misses = total.misses;
    stats.saved_seconds = total.saved_seconds;
  });
  return stats;
}

VerifyReport verify(Store& store) {
  VerifyReport report;
  for (Layer* layer : store.layers().files()) {
    try {
      layer->read([&](Database& database) { verify(database, layer->title(), report); });
    } catch (const CacheError& error) {
      report.problems.push_back(fmt::format("{}: {}", layer->title(), error.what()));
    }
  }
  return report;
}

CacheCounts collect_garbage(Store& store, std::uint64_t max_bytes, std::optional<Seconds> max_age) {
  const double cutoff = max_age ? static_cast<double>(now()) - max_age->count() * 1e6 : 0;
  const HolderOf holders = store.holders();
  return remove_from(store, [&](Database& database) {
    std::vector<std::int64_t> damaged;
    for_each_binary(database, [&](const StoredBinary& row) {
      if (!row.intact()) damaged.push_back(row.id);
    });
    for (const std::int64_t id : damaged) remove_binary(database, id);
    for (const StoredKernel& listed : list_kernels(database)) {
      const std::optional<StoredKernel> row = find_kernel(database, listed.name, listed.origin);
      if (row && !row->intact()) remove_kernel(database, *row);
    }
    remove_damaged_records(database);
    evict(database, max_bytes, holders, static_cast<std::int64_t>(std::max(cutoff, 0.0)));
  });
}

CacheCounts clear(Store& store, bool records) {
  const CacheCounts gone = remove_from(store, [&](Database& database) {
    database.execute("DELETE FROM binaries; DELETE FROM usage; DELETE FROM counters");
    if (records) database.execute("DELETE FROM records; DELETE FROM searches; DELETE FROM trials");
  });
  store.note_new_records();
  return gone;
}

}  // namespace ktune::detail
