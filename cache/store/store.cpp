#include "cache/store/store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/process.hpp"

namespace ktune::detail {
namespace {

constexpr std::uint64_t memory_layer_bytes = std::uint64_t{256} << 20;
constexpr const char* no_place =
    "there is no cache, since neither KTUNE_CACHE nor XDG_CACHE_HOME is set, and HOME names no "
    "folder";

}  // namespace

Store::Store(const Settings& settings) : settings_(settings), usage_generation_(fork_generation()) {
  for (const fs::path& bundle : settings.bundles) layers_.emplace_back(Layer::Kind::bundle, bundle);
  if (!settings.cache.empty()) {
    cache_ = &layers_.emplace_back(Layer::Kind::cache, settings.cache, settings.trust_cache);
    stand_in_ = &layers_.emplace_back(Layer::Kind::cache, private_stand_in(settings.cache), false);
  }
  memory_ = &layers_.emplace_back(Layer::Kind::memory, fs::path());
}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
Store::~Store() { close(); }

bool Store::tolerantly(Layer& layer, const std::function<void()>& action, bool quiet) {
  std::string fault;
  for (const bool may_mend : {true, true, false}) {
    try {
      action();
      return true;
    } catch (const SqlError& error) {
      fault = error.what();
      if (!may_mend || !error.is_damage() || layer.kind() != Layer::Kind::cache) break;
    } catch (const CacheError& error) {
      fault = error.what();
      break;
    }
    try {
      if (const std::string done = layer.replace_damaged(); !done.empty())
        layer.warn_once(fmt::format("{} is damaged ({}); {}", layer.title(), fault, done));
    } catch (const CacheError& error) {
      fault = error.what();
      break;
    }
  }
  if (quiet || (&layer == cache_ && cache_->is_lockless())) return false;
  const std::string message = fmt::format("cannot use {}: {}", layer.title(), fault);
  layer.warn_once(
      layer.kind() == Layer::Kind::bundle
          ? message
          : message + ". Until KTUNE_CACHE names a file that works, what is compiled is not kept");
  const std::scoped_lock lock(mutex_);
  last_failure_ = message;
  return false;
}

Layer* Store::current_cache() {
  return cache_ != nullptr && cache_->is_lockless() ? stand_in_ : cache_;
}

void Store::read_each(const std::function<void(Database&, Layer&)>& body) {
  for (Layer& layer : layers_) {
    if (&layer == stand_in_ && !cache_->is_lockless()) continue;
    tolerantly(layer, [&] { layer.read([&](Database& database) { body(database, layer); }); });
  }
}

void Store::find(const Digest& key, bool trial,
                 const std::function<bool(const BinaryRow&, const Layer&)>& accept) {
  for (Layer& layer : layers_) {
    if (&layer == stand_in_ && !cache_->is_lockless()) continue;
    std::vector<BinaryRow> rows;
    tolerantly(layer, [&] {
      const auto look = [&](Database& database) { rows = find_binaries(database, key); };
      // An intact binary is right whichever file it came from.
      layer.glance(look);
      if (layer.kind() == Layer::Kind::cache && rows.empty()) layer.read(look);
    });
    for (const BinaryRow& row : rows) {
      if (row.key != key || !row.intact()) {
        layer.warn_once(fmt::format("{} has a damaged binary of {}, which is passed over",
                                    layer.title(), row.source));
        continue;
      }
      if (!accept(row, layer)) continue;
      const bool in_cache = &layer == current_cache();
      const std::scoped_lock lock(mutex_);
      const bool first = seen_.insert(key).second;
      if (first) {
        ++hits_;
        ++usage_.hits;
        usage_.saved_seconds += row.compile_seconds;
      }
      if (in_cache) {
        Use& use = usage_.by_id.try_emplace(row.id, Use{0, 0, true}).first->second;
        use = {now(), use.hits + (first ? 1 : 0), use.trial && trial};
      }
      return;
    }
  }
}

void Store::count_miss() {
  const std::scoped_lock lock(mutex_);
  ++usage_.misses;
}

UsageBatch Store::take_usage() {
  const std::scoped_lock lock(mutex_);
  // After a fork, the parent writes what had been counted.
  if (std::exchange(usage_generation_, fork_generation()) != fork_generation()) usage_ = {};
  return std::exchange(usage_, {});
}

Layer* Store::writable() {
  if (cache_ == nullptr) return nullptr;
  if (cache_->can_write()) return cache_;
  if (!cache_->is_lockless()) return nullptr;
  cache_->warn_once(
      fmt::format("{} is on a file system without locks that work, so {} is used in "
                  "its place. Set KTUNE_CACHE to a file on a local disk",
                  cache_->title(), stand_in_->path().string()));
  return stand_in_->can_write() ? stand_in_ : nullptr;
}

void Store::write(const Layer::Body& body, bool essential) {
  if (cache_ != nullptr) {
    Layer& layer = writable() == stand_in_ ? *stand_in_ : *cache_;
    if (tolerantly(layer, [&] { layer.write(body); }, !essential)) return;
  }
  if (essential && !settings_.cache_is_off) {
    if (cache_ == nullptr)
      memory_->warn_once(fmt::format("{}; what is compiled is not kept", no_place));
    const std::scoped_lock lock(mutex_);
    ++failures_;
    if (cache_ == nullptr) last_failure_ = no_place;
  }
  tolerantly(*memory_, [&] {
    memory_->write([&](Database& database) {
      body(database);
      evict(database, memory_layer_bytes, [](const Digest&) { return Holder::nobody; });
    });
  });
}

std::shared_ptr<void> Store::hold(const Digest& key) {
  const Layer* layer = current_cache();
  return layer == nullptr ? nullptr : holds_->hold(layer->path(), key);
}

HolderOf Store::holders() {
  const Layer* layer = current_cache();
  return holds_->holders_in(layer == nullptr ? fs::path() : layer->path());
}

void Store::enforce_cap(Database& database) {
  if (evict(database, settings_.cache_bytes, holders()) >= started_) overflowed_ = true;
}

void Store::put(const BinaryRow& row, bool trial) {
  {
    const std::scoped_lock lock(mutex_);
    seen_.insert(row.key);
  }
  // Recent hits go first, so that eviction knows of them.
  const UsageBatch usage = take_usage();
  write([&](Database& database) {
    add_usage(database, usage);
    start_use(database, put_binary(database, row), trial);
    enforce_cap(database);
  });
}

std::vector<Record> Store::records(std::string_view job) {
  if (keeps_up_) Chore::resume();
  std::map<std::string, Record> best;
  read_each([&](Database& database, Layer& layer) {
    RecordScan scan = find_records(database, job);
    if (scan.damaged != 0) {
      layer.warn_once(layer.title() + " has a damaged tuning record, which is passed over" +
                      (layer.kind() == Layer::Kind::cache ? "; `ktune cache gc` removes it" : ""));
    }
    for (Record& record : scan.records) {
      const auto [rival, is_first] = best.try_emplace(slot_of(record), record);
      if (is_first) continue;
      // A tie goes to what was measured here rather than shipped.
      rival->second = layer.kind() == Layer::Kind::bundle
                          ? merged(std::move(rival->second), std::move(record))
                          : merged(std::move(record), std::move(rival->second));
    }
  });
  std::vector<Record> records;
  records.reserve(best.size());
  std::set<std::string> with_evidence;
  for (const auto& [slot, record] : best) {
    if (!record.checks.empty()) with_evidence.insert(subject_of(record));
  }
  for (auto& [slot, record] : best) {
    if (!record.checks.empty() || !with_evidence.contains(subject_of(record)))
      records.push_back(std::move(record));
  }
  return records;
}

void Store::put(const Record& record) {
  write([&](Database& database) { put_record(database, record); });
  note_new_records();
}

Layer& Store::cache() {
  if (cache_ == nullptr) throw CacheError(settings_.cache_is_off ? "the cache is off" : no_place);
  // Opening it tells whether it has a stand-in. A fault is met again by the caller.
  try {
    cache_->read([](Database&) {});
  } catch (const CacheError&) {
    return *cache_;
  }
  return *current_cache();
}

std::vector<Layer*> Store::files() {
  std::vector<Layer*> found;
  for (Layer& layer : layers_) {
    if (layer.kind() == Layer::Kind::bundle) found.push_back(&layer);
  }
  if (cache_ != nullptr) found.push_back(&cache());
  return found;
}

std::pair<std::size_t, std::string> Store::failures() {
  const std::scoped_lock lock(mutex_);
  return {failures_, last_failure_};
}

void Store::flush(Seconds patience) {
  Layer* layer = current_cache();
  if (layer == nullptr || !layer->is_open_for_writing()) return;
  const UsageBatch usage = take_usage();
  if (usage.empty() || !exists(layer->path().native())) return;
  const auto add = [&](Database& database) { add_usage(database, usage); };
  try {
    layer->write(add, patience);
  } catch (const CacheError&) {
    const std::scoped_lock lock(mutex_);
    usage_.add(usage);
  }
}

void Store::keep_up() {
  if (cache_ == nullptr) return;
  std::call_once(chore_begun_, [&] {
    has_other_records();
    // A child's next launch then reads the records, which starts its chores.
    chore_.emplace([this] { do_chores(); }, [this] { note_new_records(); });
    keeps_up_ = true;
  });
}

bool Store::has_other_records() {
  Layer& layer = *current_cache();
  const std::array files{state_of(layer.path()), state_of(side_file(layer.path(), "-wal"))};
  if (files == files_seen_) return false;
  Digest last;
  try {
    layer.read([&](Database& database) { last = last_record_of(database); }, Seconds(0));
  } catch (const CacheError&) {
    return false;  // A look-up will report it.
  }
  files_seen_ = std::ranges::any_of(files, &FileState::is_fresh) ? decltype(files_seen_)() : files;
  return std::exchange(last_record_seen_, last) != last;
}

void Store::do_chores() {
  if (cache_->is_busy() || stand_in_->is_busy()) return;
  holds_->renew();
  // The longer a service has run, the less it matters just when it stopped.
  const std::int64_t time = now();
  const std::int64_t pause =
      std::clamp<std::int64_t>((time - started_) / 8, 2'000'000, 600'000'000);
  if (std::abs(time - holds_written_) >= pause) {
    holds_written_ = time;
    UsageBatch held;
    for (const Digest& key : holds_->keys()) held.loaded[key] = time;
    held.add(take_usage());
    const std::scoped_lock lock(mutex_);
    usage_.add(held);
  }
  try {
    if (has_other_records()) note_new_records();
    flush();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a look-up will report it.
  }
}

void Store::close() {
  keeps_up_ = false;
  chore_.reset();
  flush();
  for (Layer& layer : layers_) layer.close();
}

}  // namespace ktune::detail
