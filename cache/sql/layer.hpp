#pragma once

#include <atomic>
#include <functional>
#include <ktune/tuning.hpp>
#include <mutex>
#include <optional>

#include "cache/file_state.hpp"
#include "cache/layer_info.hpp"
#include "cache/placement.hpp"
#include "cache/sql/database.hpp"

namespace ktune::detail {

/// One database of a store, opened when first needed, and again if a cache's file is replaced.
/// Thread-safe, and safe across fork.
class Layer : public LayerInfo {
 public:
  using Body = std::function<void(Database&)>;

  Layer(Kind kind, fs::path path, bool trusted = true);
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  ~Layer();

  /// Runs `body`, again from its start whenever the database was locked. A cache that does not
  /// exist yet is not created, and `body` is not run. Throws CacheError, and leaves damage alone.
  void read(const Body& body);
  void read(const Body& body, Seconds patience);
  /// Like read, but quicker, since it may still read a file that has been replaced.
  void glance(const Body& body);
  /// Runs `body` in a transaction, in a cache that is created if need be. Records are then in the
  /// file itself, so that a copy of that has them.
  void write(const Body& body, Seconds patience = usual_patience);
  /// Moves what the log holds into the file, as far as readers allow within `patience`.
  void settle(Seconds patience);
  /// Whether another thread is using it.
  bool is_busy();
  /// Creates the cache if need be, and tells whether it can be written.
  bool can_write();
  /// Whether it is open already, and for writing.
  bool is_open_for_writing();
  /// Whether its file system's locks cannot be trusted, so that it is only read.
  bool is_lockless() const { return lockless_; }

  /// Moves a damaged cache aside and starts a new one with the records that can still be read.
  /// Returns what it did, in words, or nothing if the file has been replaced meanwhile.
  std::string replace_damaged();
  void close();

 private:
  friend struct LayerRegistry;

  enum class Intent : std::uint8_t { glance, read, settle, write };

  void attempt(Intent intent, const Body& body, Seconds patience);
  /// Returns whether the records have changed.
  bool commit(Database& database, const Body& body);
  /// Closes the database, without a write, if the file may no longer be the one that was opened.
  void drop_if_changed(bool will_write);
  void note_state();
  bool open(bool create);
  void open_bundle();
  bool open_cache(bool create);
  void open_for_writing(Sharing sharing);
  void open_for_reading();

  const bool trusted_;
  std::mutex mutex_;
  std::optional<Database> database_;
  FileState file_;              ///< When it was opened or last written to.
  bool is_file_fresh_ = false;  ///< As it was then.
  bool has_log_ = false;        ///< A write-ahead one.
  std::string read_only_;       ///< Why it cannot be written, if so.
  std::atomic<bool> lockless_{false};
  bool gave_up_waiting_ = false;
  /// The log may hold more of this layer's writing than counts of uses, which wait for no lock.
  std::atomic<bool> is_unsettled_{false};
};

}  // namespace ktune::detail
