#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <set>

#include "base/periodic_task.hpp"
#include "cache/binary_locks.hpp"
#include "cache/contents.hpp"
#include "cache/file_state.hpp"
#include "cache/layer_info.hpp"
#include "cache/store_settings.hpp"

namespace ktune::detail {

class Layers;

/// Gets and puts a session's binaries, records and trials. It looks in the bundles, then in the
/// cache, and last in a database in memory that takes what the cache cannot. A fault in one of
/// these layers is one warning and then a miss; nothing here throws for it. Thread-safe.
class Store {
 public:
  explicit Store(const StoreSettings& settings);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// Offers each intact entry of the key, layer by layer, until `accept` takes one. That counts
  /// as a use of it: by a search alone if `trial`.
  void find(const Digest& key, bool trial,
            const std::function<bool(const StoredBinary&, const LayerInfo&)>& accept);
  void count_miss();
  /// How many keys have been found that were not put there through this store.
  std::size_t hits() const { return hits_; }
  void put(const StoredBinary& row, bool trial);

  /// Keeps others from evicting a binary, for as long as the result lives.
  std::shared_ptr<void> hold(const Digest& key);
  /// Who holds the cache's binaries, for one eviction.
  HolderOf holders();
  /// From now on, uses are written as they happen, and records that others store are noticed.
  void keep_up();

  /// One record for each slot: of one job, or if that is empty of all. Some may have no winner.
  std::vector<Record> records(std::string_view job);
  void put(const Record& record);
  /// Changes whenever this store has been given a record, or has noticed another's.
  std::uint64_t records_version() const { return records_version_.load(std::memory_order_acquire); }

  /// Visits the layers in look-up order. `body` may be run again for one that was locked.
  void read_each(const std::function<void(const Contents&, const LayerInfo&)>& body);
  /// Writes to the cache, or failing that to memory. Unless `essential`, failing is not a fault.
  void write(const std::function<void(Contents&)>& body, bool essential = true);
  /// The cache that is written to, created if need be. Null if there is none that can be.
  const LayerInfo* writable();
  /// The cache, for upkeep. Throws CacheError if there is none.
  const LayerInfo& cache();
  /// The bundles and the cache.
  std::vector<const LayerInfo*> files();

  /// How many essential writes have not reached the disk, and why the last did not.
  std::pair<std::size_t, std::string> failures();
  /// Has the cap evicted anything that this store has used or written?
  bool overflowed() const { return overflowed_; }
  void note_new_records() { ++records_version_; }

  /// Writes the counts of hits, if the lock comes within `patience`.
  void flush(Seconds patience = Seconds(0));
  void close();

  // For the cache's own upkeep:
  Layers& layers() { return *layers_; }
  void enforce_cap(Database& database);

 private:
  void count_hit(const StoredBinary& row, bool in_cache, bool trial);
  UsageBatch take_usage();
  void write_uses_and_watch();
  /// Whether the cache has other records than at the last call.
  bool has_other_records();

  const std::uint64_t max_bytes_;
  const std::int64_t started_ = now();
  const std::unique_ptr<Layers> layers_;
  std::atomic<std::uint64_t> records_version_{1};
  std::atomic<bool> overflowed_{false};
  std::mutex mutex_;
  std::set<Digest> seen_;  ///< A key counts as a hit once, however often it is looked up.
  std::atomic<std::size_t> hits_{0};
  UsageBatch usage_;
  std::uint32_t usage_generation_ = 0;
  const std::shared_ptr<BinaryLocks> locks_ = std::make_shared<BinaryLocks>();

  // Only the periodic task uses these:
  std::array<FileState, 2> files_seen_;  ///< The cache and its log.
  Digest last_record_seen_;
  std::int64_t holds_written_ = started_;

  std::once_flag task_begun_;
  std::atomic<bool> keeps_up_{false};
  std::optional<PeriodicTask> task_;
};

}  // namespace ktune::detail
