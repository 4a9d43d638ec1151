#include "cache/store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/process.hpp"
#include "cache/records.hpp"
#include "cache/sql/layers.hpp"
#include "cache/sql/rows.hpp"
#include "cache/sql/usage.hpp"

namespace ktune::detail {
namespace {

template <class Body>
void read_tolerantly(Layers& layers, const Body& body) {
  layers.visit_until([&](Layer& layer) {
    layers.tolerantly(layer,
                      [&] { layer.read([&](Database& database) { body(database, layer); }); });
    return false;
  });
}

}  // namespace

Store::Store(const StoreSettings& settings)
    : max_bytes_(settings.cache_bytes),
      layers_(std::make_unique<Layers>(settings)),
      usage_generation_(fork_generation()) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
Store::~Store() { close(); }

void Store::read_each(const std::function<void(const Contents&, const LayerInfo&)>& body) {
  read_tolerantly(*layers_,
                  [&](Database& database, const Layer& layer) { body(Contents(database), layer); });
}

void Store::find(const Digest& key, bool trial,
                 const std::function<bool(const StoredBinary&, const LayerInfo&)>& accept) {
  layers_->visit_until([&](Layer& layer) {
    std::vector<StoredBinary> rows;
    layers_->tolerantly(layer, [&] {
      const auto look = [&](Database& database) { rows = find_binaries(database, key); };
      // An intact binary is right whichever file it came from.
      layer.glance(look);
      if (layer.kind() == Layer::Kind::cache && rows.empty()) layer.read(look);
    });
    for (const StoredBinary& row : rows) {
      if (row.key != key || !row.intact()) {
        layer.warn_once(fmt::format("{} has a damaged binary of {}, which is passed over",
                                    layer.title(), row.source));
      } else if (accept(row, layer)) {
        count_hit(row, &layer == layers_->current_cache(), trial);
        return true;
      }
    }
    return false;
  });
}

void Store::count_hit(const StoredBinary& row, bool in_cache, bool trial) {
  const std::scoped_lock lock(mutex_);
  const bool first = seen_.insert(row.key).second;
  if (first) {
    ++hits_;
    ++usage_.hits;
    usage_.saved_seconds += row.compile_seconds;
  }
  if (in_cache) {
    Use& use = usage_.by_id.try_emplace(row.id, Use{0, 0, true}).first->second;
    use = {now(), use.hits + (first ? 1 : 0), use.trial && trial};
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

const LayerInfo* Store::writable() { return layers_->writable(); }

void Store::write(const std::function<void(Contents&)>& body, bool essential) {
  layers_->write(
      [&](Database& database) {
        Contents contents(database);
        body(contents);
      },
      essential);
}

std::shared_ptr<void> Store::hold(const Digest& key) {
  const Layer* layer = layers_->current_cache();
  return layer == nullptr ? nullptr : locks_->hold(layer->path(), key);
}

HolderOf Store::holders() {
  const Layer* layer = layers_->current_cache();
  return locks_->holders_in(layer == nullptr ? fs::path() : layer->path());
}

void Store::enforce_cap(Database& database) {
  if (evict(database, max_bytes_, holders()) >= started_) overflowed_ = true;
}

void Store::put(const StoredBinary& row, bool trial) {
  {
    const std::scoped_lock lock(mutex_);
    seen_.insert(row.key);
  }
  // Recent hits go first, so that eviction knows of them.
  const UsageBatch usage = take_usage();
  layers_->write([&](Database& database) {
    add_usage(database, usage);
    start_use(database, put_binary(database, row), trial);
    enforce_cap(database);
  });
}

std::vector<Record> Store::records(std::string_view job) {
  if (keeps_up_) PeriodicTask::resume();
  std::map<std::string, Record> best;
  read_tolerantly(*layers_, [&](Database& database, const Layer& layer) {
    RecordScan scan = find_records(database, job);
    if (scan.damaged != 0) {
      layer.warn_once(layer.title() + " has a damaged tuning record, which is passed over" +
                      (layer.kind() == Layer::Kind::cache ? "; `ktune cache gc` removes it" : ""));
    }
    for (Record& record : scan.records) {
      const auto [other, is_first] = best.try_emplace(slot_of(record), record);
      if (is_first) continue;
      // A tie goes to what was measured here rather than shipped.
      other->second = layer.kind() == Layer::Kind::bundle
                          ? merged(std::move(other->second), std::move(record))
                          : merged(std::move(record), std::move(other->second));
    }
  });
  std::vector<Record> records;
  records.reserve(best.size());
  for (auto& [slot, record] : best) records.push_back(std::move(record));
  const CheckedRecords checked(records);
  std::erase_if(records, [&](const Record& record) { return checked.supersede(record); });
  return records;
}

void Store::put(const Record& record) {
  layers_->write([&](Database& database) { put_record(database, record); });
  note_new_records();
}

const LayerInfo& Store::cache() { return layers_->cache(); }

std::vector<const LayerInfo*> Store::files() {
  const std::vector<Layer*> files = layers_->files();
  return {files.begin(), files.end()};
}

std::pair<std::size_t, std::string> Store::failures() { return layers_->failures(); }

void Store::flush(Seconds patience) {
  Layer* layer = layers_->current_cache();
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
  if (layers_->current_cache() == nullptr) return;
  std::call_once(task_begun_, [&] {
    has_other_records();
    // After a fork, the child's next launch reads the records again, which restarts the task.
    task_.emplace([this] { write_uses_and_watch(); }, [this] { note_new_records(); });
    keeps_up_ = true;
  });
}

bool Store::has_other_records() {
  Layer& layer = *layers_->current_cache();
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

void Store::write_uses_and_watch() {
  if (layers_->is_cache_busy()) return;
  locks_->renew();
  // The longer a service has run, the less it matters just when it stopped.
  const std::int64_t time = now();
  const std::int64_t pause =
      std::clamp<std::int64_t>((time - started_) / 8, 2'000'000, 600'000'000);
  if (std::abs(time - holds_written_) >= pause) {
    holds_written_ = time;
    UsageBatch held;
    for (const Digest& key : locks_->keys()) held.loaded[key] = time;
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
  task_.reset();
  flush();
  layers_->close();
}

}  // namespace ktune::detail
