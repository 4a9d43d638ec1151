#include "cache/upkeep/upkeep.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ktune::detail {
namespace {

template <class Action>
void naming(const Layer& layer, const Action& action) {
  try {
    action();
  } catch (const CacheError& error) {
    throw CacheError(fmt::format("cannot use {}: {}", layer.title(), error.what()));
  }
}

/// Empty if SQLite finds its structure sound.
std::string structural_damage(Database& database) {
  Query check = database.query("PRAGMA integrity_check(1)");
  return !check.next() || check.bytes(0) == "ok" ? "" : std::string(check.bytes(0));
}

/// Removes things, after replacing a cache that is too damaged for that. Returns what went.
CacheCounts remove_from(Store& store, const Layer::Body& remove) {
  store.flush(Layer::usual_patience);
  Layer& cache = store.cache();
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

void read_or_fail(Layer& layer, const Layer::Body& body) {
  naming(layer, [&] { layer.read(body); });
}

void write_or_fail(Layer& layer, const Layer::Body& body) {
  naming(layer, [&] { layer.write(body); });
}

CacheStats stats_of(Store& store, const Settings& settings) {
  store.flush();
  CacheStats stats{store.cache().path(), {}, settings.cache_bytes};
  read_or_fail(store.cache(), [&](Database& database) {
    stats.contents = count_rows(database);
    const UsageBatch total = total_usage(database);
    stats.hits = total.hits;
    stats.misses = total.misses;
    stats.saved_seconds = total.saved_seconds;
  });
  return stats;
}

void verify(Database& database, const std::string& title, VerifyReport& report) {
  const auto note = [&](const std::string& problem) {
    report.problems.push_back(title + ": " + problem);
  };
  if (const std::string damage = structural_damage(database); !damage.empty()) note(damage);
  for_each_binary(database, [&](const BinaryRow& row) {
    ++report.checked.binaries;
    report.checked.bytes += row.payload.size();
    if (!row.intact())
      note(fmt::format("the binary {} of {} is damaged", row.key.hex(), row.source));
  });
  for (const KernelRow& listed : list_kernels(database)) {
    if (!listed.name.empty()) ++report.checked.kernels;
    const std::optional<KernelRow> row = find_kernel(database, listed.name, listed.origin);
    if (row && !row->intact())
      note(fmt::format("the kernel {}:{} is damaged", row->origin, row->name));
  }
  const RecordScan scan = find_records(database, {});
  report.checked.records += scan.records.size() + scan.damaged;
  if (scan.damaged != 0) note(fmt::format("{} tuning records are damaged", scan.damaged));
}

VerifyReport verify(Store& store) {
  VerifyReport report;
  for (Layer* layer : store.files()) {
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
    for_each_binary(database, [&](const BinaryRow& row) {
      if (!row.intact()) damaged.push_back(row.id);
    });
    for (const std::int64_t id : damaged) remove_binary(database, id);
    for (const KernelRow& listed : list_kernels(database)) {
      const std::optional<KernelRow> row = find_kernel(database, listed.name, listed.origin);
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
