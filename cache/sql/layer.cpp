#include "cache/sql/layer.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <thread>

#include "base/size_limit.hpp"
#include "cache/sql/rows.hpp"
#include "cache/sql/salvage.hpp"
#include "cache/sql/schema.hpp"
#include "cache/sql/stamp.hpp"
#include "cache/sql/usage.hpp"

namespace ktune::detail {

/// Closes every database file before a fork. SQLite in a child would otherwise believe that it
/// holds its parent's locks. Both sides open it again when they next need it.
struct LayerRegistry {
  std::mutex mutex;
  std::set<Layer*> layers;

  static LayerRegistry& instance() {
    static LayerRegistry& registry = *new LayerRegistry;
    [[maybe_unused]] static const int handlers =
        pthread_atfork(before_fork, after_fork, after_fork);
    return registry;
  }
  static void before_fork() {
    instance().mutex.lock();
    for (Layer* layer : instance().layers) {
      layer->mutex_.lock();
      layer->drop_if_changed(true);
      if (layer->kind() == Layer::Kind::cache) layer->database_.reset();
    }
  }
  static void after_fork() {
    for (Layer* layer : instance().layers) layer->mutex_.unlock();
    instance().mutex.unlock();
  }

  /// SQLite shares a log's index among a process's connections, so none may outlive its file.
  /// It waits for nothing, since the caller has its own layer locked.
  static bool drop_changed_twins(const Layer& own) {
    const std::unique_lock all(instance().mutex, std::try_to_lock);
    if (!all) return false;
    for (Layer* layer : instance().layers) {
      if (layer == &own || layer->path().native() != own.path().native()) continue;
      if (const std::unique_lock lock(layer->mutex_, std::try_to_lock); lock)
        layer->drop_if_changed(false);
    }
    return true;
  }
};

namespace {

Database::Mode reading_mode(const fs::path& path) {
  std::error_code absent;
  const bool has_log = fs::file_size(side_file(path, "-wal"), absent) > 0 && !absent;
  return has_log && !has_foreign_log(path) ? Database::Mode::unlocked : Database::Mode::immutable;
}

void require_trust(const fs::path& path) {
  if (const std::string reason = reason_to_distrust(path); !reason.empty()) {
    throw CacheError(reason +
                     ", and it holds code that would be run. If you trust them, set "
                     "KTUNE_TRUST_CACHE=1");
  }
}

}  // namespace

Layer::Layer(Kind kind, fs::path path, bool trusted)
    : LayerInfo(kind, std::move(path)), trusted_(trusted) {
  const std::scoped_lock lock(LayerRegistry::instance().mutex);
  LayerRegistry::instance().layers.insert(this);
}

Layer::~Layer() {
  const std::scoped_lock lock(LayerRegistry::instance().mutex);
  LayerRegistry::instance().layers.erase(this);
  drop_if_changed(true);
  database_.reset();
}

void Layer::read(const Body& body) { read(body, usual_patience); }
void Layer::read(const Body& body, Seconds patience) { attempt(Intent::read, body, patience); }

void Layer::glance(const Body& body) { attempt(Intent::glance, body, usual_patience); }

void Layer::write(const Body& body, Seconds patience) {
  constexpr std::int64_t longest_log = 1 << 20;
  bool has_new_records = false;
  attempt(
      Intent::write, [&](Database& database) { has_new_records = commit(database, body); },
      patience);
  is_unsettled_ = is_unsettled_ || patience > Seconds(0);
  if (has_new_records) {
    settle(std::min(patience, Seconds(1)));
  } else if (kind() == Kind::cache && state_of(side_file(path(), "-wal")).size > longest_log) {
    settle(Seconds(0));
  }
}

bool Layer::commit(Database& database, const Body& body) {
  Transaction transaction(database);
  const std::string stamp = kind() == Kind::cache ? read_stamp(database, path()) : "";
  const Digest last_record = last_record_of(database);
  body(database);
  const bool has_new_records = last_record_of(database) != last_record;
  if (kind() == Kind::cache) write_stamp(database, stamp);
  // What it has read may be of a file that has been copied over this one since.
  if (has_log_ && state_of(path()) != file_) throw SqlError::busy();
  transaction.commit();
  gave_up_waiting_ = false;
  if (!has_log_) note_state();
  return has_new_records;
}

void Layer::settle(Seconds patience) {
  if (kind() != Kind::cache) return;
  const auto empty_log = [&](Database& database) {
    if (!has_log_ || !read_only_.empty()) return;
    {
      Query moved = database.query("PRAGMA wal_checkpoint(PASSIVE)");
      const bool is_all =
          moved.next() && moved.integer(0) == 0 && moved.integer(1) == moved.integer(2);
      note_state();
      if (!is_all) throw SqlError::busy();
    }
    // The log starts anew with this, and so no longer passes for that of an earlier copy.
    commit(database, [](Database&) {});
  };
  try {
    attempt(Intent::settle, empty_log, patience);
    is_unsettled_ = false;
  } catch (const CacheError&) {
    is_unsettled_ = true;
  }
}

bool Layer::is_busy() { return !std::unique_lock(mutex_, std::try_to_lock); }

void Layer::attempt(Intent intent, const Body& body, Seconds patience) {
  const auto start = std::chrono::steady_clock::now();
  for (Seconds pause{1e-4};; pause = std::min(2 * pause, Seconds(0.02))) {
    std::unique_lock lock(mutex_);
    try {
      // With a rollback journal, even a reader may write: it undoes what a killed writer began.
      if (intent != Intent::glance || !has_log_) drop_if_changed(intent > Intent::read);
      std::optional<SizeLimitGuard> limited;
      if (intent > Intent::read || !database_) limited.emplace();
      if (!open(intent == Intent::write)) return;
      if (intent == Intent::write && !read_only_.empty()) throw CacheError(read_only_);
      return body(*database_);  // NOLINT(bugprone-unchecked-optional-access): just opened.
    } catch (const SqlError& error) {
      if (!error.is_busy()) throw;
      // A lock that outlasted one full wait is not given another for every entry.
      const Seconds limit = gave_up_waiting_ ? patience / 50 : patience;
      if (std::chrono::steady_clock::now() - start >= limit) {
        gave_up_waiting_ = gave_up_waiting_ || (patience > Seconds(0) && intent != Intent::settle);
        throw CacheError("another process keeps it locked");
      }
    }
    // Without the mutex, so that this process's hits go on.
    lock.unlock();
    std::this_thread::sleep_for(pause);
  }
}

void Layer::note_state() {
  file_ = state_of(path());
  is_file_fresh_ = has_log_ && file_.is_fresh();
}

void Layer::drop_if_changed(bool will_write) {
  if (!database_ || kind() != Kind::cache) return;
  if (!(will_write && is_file_fresh_) && state_of(path()) == file_) return;
  database_->abandon();
  database_.reset();
}

bool Layer::open(bool create) {
  if (database_) return true;
  try {
    if (kind() == Kind::cache) return open_cache(create);
    if (kind() == Kind::bundle) {
      open_bundle();
    } else if (create) {
      database_.emplace(path(), Database::Mode::memory).execute("PRAGMA auto_vacuum=INCREMENTAL");
      create_tables(*database_, Format::cache);
    }
    return database_.has_value();
  } catch (...) {
    if (database_ && state_of(path()) != file_) database_->abandon();
    database_.reset();
    throw;
  }
}

void Layer::open_bundle() {
  if (access(path().c_str(), R_OK) != 0) throw CacheError(system_reason());
  if (format_of(database_.emplace(path(), Database::Mode::immutable)) != Format::bundle) {
    throw CacheError("it is not a bundle; make one with `ktune cache export`");
  }
}

bool Layer::open_cache(bool create) {
  if (!exists(path().native())) {
    if (!create) return false;
    if (!trusted_) require_trust(path());
    create_privately(path());
  }
  if (!fs::is_regular_file(path())) throw CacheError("it is not a file");
  if (!trusted_) require_trust(path());
  if (!LayerRegistry::drop_changed_twins(*this)) throw SqlError::busy();
  has_log_ = false;
  note_state();
  read_only_.clear();
  if (access(path().c_str(), W_OK) != 0 || access(path().parent_path().c_str(), W_OK) != 0) {
    read_only_ = "it is read-only";
  } else if (const Sharing sharing = sharing_of(path()); sharing == Sharing::lockless) {
    lockless_ = true;
    read_only_ = "its file system has no locks that work";
  } else if (file_.size == 0 && !create) {
    return false;  // A copy may just have begun.
  } else {
    try {
      open_for_writing(sharing);
      return true;
    } catch (const SqlError& error) {
      // On a full disk even a reader cannot make its side files.
      if (error.is_busy() || error.is_damage()) throw;
      read_only_ = error.what();
    }
  }
  open_for_reading();
  if (!database_ && create) throw CacheError(read_only_);
  return database_.has_value();
}

void Layer::open_for_writing(Sharing sharing) {
  remove_foreign_log(path());
  note_state();
  Database& database = database_.emplace(path(), Database::Mode::read_write);
  // A database brought from a local disk can leave WAL mode this way without a shared mapping.
  if (sharing == Sharing::network) database.execute("PRAGMA locking_mode=EXCLUSIVE");
  const Format format = format_of(database);
  if (format == Format::bundle)
    throw CacheError("it is a bundle; name it in KTUNE_BUNDLES instead");
  if (format == Format::empty) database.execute("PRAGMA auto_vacuum=INCREMENTAL");
  if (sharing == Sharing::network) {
    database.execute("PRAGMA journal_mode=DELETE; PRAGMA locking_mode=NORMAL");
    format_of(database);  // Any read lets go of the lock.
  } else if (format == Format::empty) {
    database.execute("PRAGMA journal_mode=WAL");
  }
  database.execute(
      "PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=0; PRAGMA wal_autocheckpoint=0");
  if (format == Format::empty) {
    create_tables(database, Format::cache);
    commit(database, [](Database&) {});
    database.run("PRAGMA wal_checkpoint(PASSIVE)");
  }
  Query mode = database.query("PRAGMA journal_mode");
  has_log_ = mode.next() && mode.bytes(0) == "wal";
  if (format == Format::empty) note_state();
  is_file_fresh_ = has_log_ && file_.is_fresh();
}

void Layer::open_for_reading() {
  if (format_of(database_.emplace(path(), reading_mode(path()))) == Format::empty)
    database_.reset();
}

bool Layer::can_write() {
  try {
    read([](Database&) {});
    if (!is_open_for_writing()) write([](Database&) {});
    return true;
  } catch (const CacheError&) {
    return false;
  }
}

bool Layer::is_open_for_writing() {
  const std::scoped_lock lock(mutex_);
  return database_ && read_only_.empty();
}

std::string Layer::replace_damaged() {
  const SizeLimitGuard limited;
  fs::path aside;
  {
    const std::scoped_lock lock(mutex_);
    if (!read_only_.empty()) return "it cannot be mended, since " + read_only_;
    if (database_) database_->abandon();
    database_.reset();
    // It may be a copy that is not yet whole.
    await_rest(path());
    // Of many processes that see the damage, one moves the file and the rest find a new one.
    const Descriptor turn = take_turn_to_mend(path());
    if (state_of(path()) != file_) return {};
    aside = side_file(path(), ".damaged");
    for (int copy = 2; exists(aside.native()); ++copy) {
      aside = side_file(path(), fmt::format(".damaged-{}", copy).c_str());
    }
    std::error_code error;
    fs::remove(side_file(path(), "-shm"), error);
    for (const char* suffix : {"-wal", "-journal", ""}) {
      fs::rename(side_file(path(), suffix), side_file(aside, suffix), error);
    }
    if (error) return "it could not be set aside: " + error.message();
  }
  const std::vector<Record> records = records_left_in(aside, reading_mode(aside));
  write([&](Database& database) {
    for (const Record& record : records) merge_record(database, record);
  });
  return fmt::format("it was set aside as {}, and {} tuning records were saved from it",
                     aside.filename().string(), records.size());
}

void Layer::close() {
  if (kind() == Kind::memory) return;
  try {
    // The last to close the file folds the log into it, so the file must be the log's own.
    if (is_open_for_writing()) attempt(Intent::settle, [](Database&) {}, Seconds(0.05));
  } catch (const CacheError&) {  // NOLINT(bugprone-empty-catch): it is closed either way.
  }
  const auto let_go = [&] {
    const std::scoped_lock lock(mutex_);
    database_.reset();
  };
  let_go();
  // A service may keep the log open for months.
  if (is_unsettled_ && state_of(side_file(path(), "-wal")).size > 0) {
    settle(Seconds(0.05));
    let_go();
  }
}

}  // namespace ktune::detail
