#pragma once

#include <atomic>
#include <functional>
#include <ktune/tuning.hpp>
#include <mutex>
#include <optional>

#include "cache/sql/database.hpp"
#include "cache/store/placement.hpp"

namespace ktune::detail {

/// One database of a store, opened when first needed. Thread-safe, and safe across fork.
class Layer {
 public:
  enum class Kind : std::uint8_t { bundle, cache, memory };
  using Body = std::function<void(Database&)>;

  /// How long a lock is waited for.
  static constexpr Seconds usual_patience{10};

  Layer(Kind kind, fs::path path, bool trusted = true);
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  ~Layer();

  Kind kind() const { return kind_; }
  const fs::path& path() const { return path_; }
  /// For messages: "the cache /home/me/.cache/ktune/cache.db".
  std::string title() const;

  /// Runs `body`, again from its start whenever the database was locked. A cache that does not
  /// exist yet is not created, and `body` is not run. Throws CacheError, and leaves damage alone.
  void read(const Body& body);
  /// The same in a transaction, in a cache that is created if need be.
  void write(const Body& body, Seconds patience = usual_patience);
  /// Creates the cache if need be, and tells whether it can be written.
  bool can_write();
  /// Whether it is open already, and for writing.
  bool is_open_for_writing();
  /// Whether its file system's locks cannot be trusted, so that it is only read.
  bool is_lockless();

  /// Moves a damaged cache aside and starts a new one with the records that can still be read.
  /// Returns what it did, in words.
  std::string replace_damaged();
  /// Gives the warning, unless this layer has given one.
  void warn_once(const std::string& message);
  void close();

 private:
  friend struct LayerRegistry;

  void attempt(bool writing, const Body& body, Seconds patience);
  bool open(bool create);
  void open_bundle();
  bool open_cache(bool create);
  void open_for_writing(Sharing sharing);
  void open_for_reading();

  const Kind kind_;
  const fs::path path_;
  const bool trusted_;
  std::mutex mutex_;
  std::optional<Database> database_;
  std::optional<FileId> file_;  ///< What was opened last, which a rename may since have replaced.
  std::string read_only_;       ///< Why it cannot be written, if so.
  bool lockless_ = false;
  bool gave_up_waiting_ = false;
  std::atomic_flag warned_;
};

}  // namespace ktune::detail
