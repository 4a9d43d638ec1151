#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <set>

#include "base/chore.hpp"
#include "cache/sql/rows.hpp"
#include "cache/sql/usage.hpp"
#include "cache/store/holds.hpp"
#include "cache/store/layer.hpp"
#include "cache/store/settings.hpp"

namespace ktune::detail {

/// Bundles, over the cache, over a database in memory that takes what the cache cannot.
/// A fault in a layer is one warning and then a miss; nothing here throws for it. Thread-safe.
class Store {
 public:
  explicit Store(const Settings& settings);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// Offers each intact entry of the key, layer by layer, until `accept` takes one. That counts
  /// as a use of it: by a search alone if `trial`.
  void find(const Digest& key, bool trial,
            const std::function<bool(const BinaryRow&, const Layer&)>& accept);
  void count_miss();
  /// How many keys have been found that were not put there through this store.
  std::size_t hits() const { return hits_; }
  void put(const BinaryRow& row, bool trial);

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
  void read_each(const std::function<void(Database&, Layer&)>& body);
  /// Writes to the cache, or failing that to memory. Unless `essential`, failing is not a fault.
  void write(const Layer::Body& body, bool essential = true);
  /// The cache that is written to, created if need be. Null if there is none that can be.
  Layer* writable();
  /// The cache, for upkeep. Throws CacheError if there is none.
  Layer& cache();
  /// The bundles and the cache.
  std::vector<Layer*> files();

  /// How many essential writes have not reached the disk, and why the last did not.
  std::pair<std::size_t, std::string> failures();
  /// Has the cap evicted anything that this store has used or written?
  bool overflowed() const { return overflowed_; }
  void enforce_cap(Database& database);
  void note_new_records() { ++records_version_; }

  /// Writes the counts of hits, if the lock comes within `patience`.
  void flush(Seconds patience = Seconds(0));
  void close();

 private:
  bool tolerantly(Layer& layer, const std::function<void()>& action, bool quiet = false);
  Layer* current_cache();
  UsageBatch take_usage();
  void do_chores();
  /// Whether the cache has other records than at the last call.
  bool has_other_records();

  const Settings& settings_;
  const std::int64_t started_ = now();
  std::deque<Layer> layers_;
  Layer* cache_ = nullptr;
  Layer* stand_in_ = nullptr;  ///< Takes the cache's place where that cannot be locked.
  Layer* memory_ = nullptr;
  std::atomic<std::uint64_t> records_version_{1};
  std::atomic<bool> overflowed_{false};
  std::mutex mutex_;
  std::set<Digest> seen_;  ///< A key counts as a hit once, however often it is looked up.
  std::atomic<std::size_t> hits_{0};
  UsageBatch usage_;
  std::uint32_t usage_generation_ = 0;
  std::size_t failures_ = 0;
  std::string last_failure_;
  const std::shared_ptr<Holds> holds_ = std::make_shared<Holds>();

  // The chore's own:
  std::array<FileState, 2> files_seen_;  ///< The cache and its log.
  Digest last_record_seen_;
  std::int64_t holds_written_ = started_;

  std::once_flag chore_begun_;
  std::atomic<bool> keeps_up_{false};
  std::optional<Chore> chore_;
};

}  // namespace ktune::detail
