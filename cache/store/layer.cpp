#include "cache/store/layer.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <thread>

#include "cache/sql/rows.hpp"
#include "cache/sql/schema.hpp"
#include "cache/store/salvage.hpp"
#include "core/base/log.hpp"
#include "core/pool/channel.hpp"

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
      if (layer->kind_ == Layer::Kind::cache) layer->database_.reset();
    }
  }
  static void after_fork() {
    for (Layer* layer : instance().layers) layer->mutex_.unlock();
    instance().mutex.unlock();
  }
};

namespace {

Database::Mode reading_mode(const fs::path& path) {
  std::error_code absent;
  const bool has_log = fs::file_size(side_file(path, "-wal"), absent) > 0 && !absent;
  return has_log ? Database::Mode::unlocked : Database::Mode::immutable;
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
    : kind_(kind), path_(std::move(path)), trusted_(trusted) {
  const std::scoped_lock lock(LayerRegistry::instance().mutex);
  LayerRegistry::instance().layers.insert(this);
}

Layer::~Layer() {
  const std::scoped_lock lock(LayerRegistry::instance().mutex);
  LayerRegistry::instance().layers.erase(this);
  database_.reset();
}

std::string Layer::title() const {
  if (kind_ == Kind::memory) return "this process's memory";
  return fmt::format("the {} {}", kind_ == Kind::bundle ? "bundle" : "cache", path_.string());
}

void Layer::read(const Body& body) { attempt(false, body, usual_patience); }
void Layer::write(const Body& body, Seconds patience) { attempt(true, body, patience); }

void Layer::attempt(bool writing, const Body& body, Seconds patience) {
  const Clock::time_point start = Clock::now();
  for (Seconds pause{1e-4};; pause = std::min(2 * pause, Seconds(0.02))) {
    std::unique_lock lock(mutex_);
    try {
      if (!open(writing)) return;
      Database& database = *database_;  // NOLINT(bugprone-unchecked-optional-access): just opened.
      if (!writing) return body(database);
      if (!read_only_.empty()) throw CacheError(read_only_);
      Transaction transaction(database);
      body(database);
      transaction.commit();
      gave_up_waiting_ = false;
      return;
    } catch (const SqlError& error) {
      if (!error.is_busy()) throw;
      // A lock that outlasted one full wait is not given another for every entry.
      const Seconds limit = gave_up_waiting_ ? patience / 50 : patience;
      if (Clock::now() - start >= limit) {
        gave_up_waiting_ = gave_up_waiting_ || patience > Seconds(0);
        throw CacheError("another process keeps it locked");
      }
    }
    // Without the mutex, so that this process's hits go on.
    lock.unlock();
    std::this_thread::sleep_for(pause);
  }
}

bool Layer::open(bool create) {
  if (database_ && create && kind_ == Kind::cache && file_id(path_) != file_) database_.reset();
  if (database_) return true;
  try {
    if (kind_ == Kind::cache) return open_cache(create);
    if (kind_ == Kind::bundle) {
      open_bundle();
    } else if (create) {
      database_.emplace(path_, Database::Mode::memory).execute("PRAGMA auto_vacuum=INCREMENTAL");
      create_tables(*database_, Format::cache);
    }
    return database_.has_value();
  } catch (...) {
    database_.reset();
    throw;
  }
}

void Layer::open_bundle() {
  if (access(path_.c_str(), R_OK) != 0) throw CacheError(system_reason());
  if (format_of(database_.emplace(path_, Database::Mode::immutable)) != Format::bundle) {
    throw CacheError("it is not a bundle; make one with `ktune cache export`");
  }
}

bool Layer::open_cache(bool create) {
  if (!exists(path_.native())) {
    if (!create) return false;
    if (!trusted_) require_trust(path_);
    create_privately(path_);
  }
  if (!fs::is_regular_file(path_)) throw CacheError("it is not a file");
  if (!trusted_) require_trust(path_);
  file_ = file_id(path_);
  read_only_.clear();
  if (access(path_.c_str(), W_OK) != 0 || access(path_.parent_path().c_str(), W_OK) != 0) {
    read_only_ = "it is read-only";
  } else if (const Sharing sharing = sharing_of(path_); sharing == Sharing::lockless) {
    lockless_ = true;
    read_only_ = "its file system has no locks that work";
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
  Database& database = database_.emplace(path_, Database::Mode::read_write);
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
      "PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=1048576; "
      "PRAGMA wal_autocheckpoint=256");
  if (format == Format::empty) create_tables(database, Format::cache);
}

void Layer::open_for_reading() {
  if (format_of(database_.emplace(path_, reading_mode(path_))) == Format::empty) database_.reset();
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

bool Layer::is_lockless() {
  const std::scoped_lock lock(mutex_);
  return lockless_;
}

std::string Layer::replace_damaged() {
  fs::path aside;
  {
    const std::scoped_lock lock(mutex_);
    if (!read_only_.empty()) return "it cannot be mended, since " + read_only_;
    database_.reset();
    // Of many processes that see the damage, one moves the file and the rest find a new one.
    const Descriptor turn = open_lock_file(path_);
    const Clock::time_point start = Clock::now();
    while (try_lock(turn, 0) == EAGAIN && Clock::now() - start < usual_patience) {
      std::this_thread::sleep_for(Seconds(0.005));
    }
    if (file_id(path_) != file_) return "it has been replaced by a new one";
    aside = side_file(path_, ".damaged");
    for (int copy = 2; exists(aside.native()); ++copy) {
      aside = side_file(path_, fmt::format(".damaged-{}", copy).c_str());
    }
    std::error_code error;
    fs::remove(side_file(path_, "-shm"), error);
    for (const char* suffix : {"-wal", "-journal", ""}) {
      fs::rename(side_file(path_, suffix), side_file(aside, suffix), error);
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

void Layer::warn_once(const std::string& message) {
  log(warned_.test_and_set() ? Level::debug : Level::warning, message);
}

void Layer::close() {
  const std::scoped_lock lock(mutex_);
  if (kind_ != Kind::memory) database_.reset();
}

}  // namespace ktune::detail
