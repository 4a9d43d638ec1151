// Putting an export in a file's place, without losing the records that the file has.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>

#include "base/fields.hpp"
#include "base/log.hpp"
#include "base/replacement.hpp"
#include "base/stored_files.hpp"
#include "base/text.hpp"
#include "cache/sql/schema.hpp"
#include "cache/upkeep/bundle.hpp"

namespace ktune::detail {
namespace {

/// It becomes a CacheError only once it is past read_or_fail, which would blame the cache.
class ExportFailure : public Error {
 public:
  using Error::Error;
};

/// Makes the exports into one folder take turns. The file itself cannot be locked, since it is
/// replaced, and a lock file would end up in version control.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& file)
      : folder_(open((file.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC)) {
    while (folder_ && flock(folder_.get(), LOCK_EX) != 0 && errno == EINTR) continue;
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  // A child that was forked meanwhile shares the lock, so closing is not enough.
  ~FolderLock() { flock(folder_.get(), LOCK_UN); }

 private:
  Descriptor folder_;
};

/// Whether there is an earlier export. Anything else is refused: a slip of the hand must not cost
/// a source or a cache.
bool has_earlier(const fs::path& file, StoredKind wanted) {
  std::error_code absent;
  if (!fs::exists(file, absent) || fs::file_size(file, absent) == 0) return false;
  const StoredKind kind = stored_kind(file);
  if (kind == wanted) return true;
  throw InputError(fmt::format(
      "{} exists, and {}. Name the file to write, or remove that one first", file.string(),
      kind == StoredKind::records || kind == StoredKind::bundle
          ? fmt::format("holds {} and not {}", title(kind), title(wanted))
          : "is neither a bundle nor tuning records"));
}

[[noreturn]] void refuse_unreadable(const fs::path& file, std::string_view cause) {
  throw InputError(fmt::format("{} is left as it is, since its records cannot be kept: {}",
                               file.string(), cause));
}

/// One record for each slot, in a fixed order. A tie goes to the earlier list.
std::vector<Record> merge_records(const std::vector<Record>& first,
                                  const std::vector<Record>& second) {
  std::map<std::array<std::string, 5>, Record> slots;
  for (const auto* records : {&first, &second}) {
    for (const Record& record : *records) {
      const auto [rival, is_new] = slots.try_emplace(
          {record.job, record.target, record.model, to_string(record.size), slot_of(record)},
          record);
      if (!is_new) rival->second = merged(std::move(rival->second), record);
    }
  }
  std::vector<Record> records;
  records.reserve(slots.size());
  for (auto& [slot, record] : slots) records.push_back(std::move(record));
  return records;
}

CacheCounts merge_into_text(const fs::path& file, const std::vector<Record>& records) {
  std::vector<Record> earlier;
  if (has_earlier(file, StoredKind::records)) {
    try {
      earlier = records_from_text(read_file(file).bytes, file.string());
    } catch (const InputError& error) {
      refuse_unreadable(file, error.what());
    }
  }
  const std::vector<Record> all = merge_records(records, earlier);
  const std::string text = records_to_text(all);
  const Replacement<ExportFailure> replacement(file);
  write_file(replacement.path(), text);
  replacement.commit();
  return {0, all.size(), 0, text.size()};
}

/// The records of a bundle that say something which the cache does not.
std::vector<Record> records_only_in(const fs::path& file, const std::vector<Record>& cached) {
  RecordScan scan;
  try {
    Database bundle(file, Database::Mode::immutable);
    format_of(bundle);
    scan = find_records(bundle, {});
  } catch (const CacheError& error) {
    refuse_unreadable(file, error.what());
  }
  if (scan.damaged != 0) refuse_unreadable(file, "some of them are damaged");
  std::map<std::string, const Record*> by_slot;
  std::set<std::string> with_evidence;
  for (const Record& record : cached) {
    by_slot[slot_of(record)] = &record;
    if (!record.checks.empty()) with_evidence.insert(subject_of(record));
  }
  std::erase_if(scan.records, [&](const Record& record) {
    const auto rival = by_slot.find(slot_of(record));
    return rival == by_slot.end()
               ? record.checks.empty() && with_evidence.contains(subject_of(record))
               : encode(merged(*rival->second, record)) == encode(*rival->second);
  });
  return std::move(scan.records);
}

[[noreturn]] void refuse_empty(const std::string& cache_title, std::string_view command) {
  throw ExportFailure(
      fmt::format("{} has nothing to export; run `ktune {}` first", cache_title, command));
}

class Exporter {
 public:
  Exporter(Database& cache, std::string cache_title, const fs::path& file,
           const ExportFilter& filter, bool as_text)
      : cache_(cache),
        cache_title_(std::move(cache_title)),
        file_(file),
        filter_(filter),
        selection_(cache, filter, as_text) {}

  ExportReport write_text() const {
    if (selection_.records().empty()) refuse_nothing("tune");
    return {merge_into_text(file_, selection_.records()), taken({})};
  }

  ExportReport write_bundle(Packer& packer) const {
    std::vector<Record> kept;
    std::vector<Record> aside;
    if (has_earlier(file_, StoredKind::bundle)) {
      for (Record& record : records_only_in(file_, selection_.cached_records()))
        (selection_.wants(record) ? kept : aside).push_back(std::move(record));
    }
    const Replacement<ExportFailure> replacement(file_);
    ExportReport report;
    try {
      BundleWriter writer(replacement.path(), cache_, selection_, packer);
      writer.add_records(merge_records(selection_.records(), kept));
      writer.add_cached_binaries();
      if (!kept.empty()) {
        Database earlier(file_, Database::Mode::immutable);
        writer.add_binaries_for(kept, earlier);
      }
      check_targets(writer);
      report = {writer.finish(), taken(writer.kernels())};
    } catch (const SqlError& error) {
      // The cache is only read here, and would otherwise get the blame.
      if (!error.is_failed_write()) throw;
      throw Error(fmt::format("cannot write {}: {}", file_.string(), error.what()));
    }
    if (report.binaries == 0 && report.records == 0) refuse_nothing("build");
    if (!aside.empty()) save_aside(aside);
    replacement.commit();
    if (report.binaries == 0) {
      log(Level::warning,
          fmt::format("{} has tuning records and no binary; `ktune build` makes those",
                      file_.string()));
    }
    return report;
  }

 private:
  [[noreturn]] void refuse_nothing(std::string_view command) const {
    if (!filter_.paths.empty() || !selection_.has_more()) refuse_empty(cache_title_, command);
    throw ExportFailure(fmt::format(
        "{} has nothing to export from {}; run `ktune {}` there first, or take what it has from "
        "elsewhere with --from or --all",
        cache_title_, fs::current_path().string(), command));
  }

  void check_targets(const BundleWriter& writer) const {
    for (const std::string& target : filter_.targets) {
      const auto specific = filter_.specific_targets.find(target);
      if (writer.serves(target) ||
          (specific != filter_.specific_targets.end() && writer.serves(specific->second)))
        continue;
      throw InputError(fmt::format(
          "the cache has nothing to export for {}; build with --target {} first", target, target));
    }
  }

  void save_aside(const std::vector<Record>& records) const {
    const fs::path aside = file_.native() + ".records.json";
    merge_into_text(aside, records);
    log(Level::warning,
        fmt::format("{} had tuning records that are neither in the cache nor part of this export; "
                    "they are now in {}",
                    file_.string(), aside.string()));
  }

  /// These kernels, and those of the records.
  std::vector<std::string> taken(const std::vector<KernelRow>& kernels) const {
    const fs::path here = fs::current_path();
    const auto label = [&](const fs::path& file, const std::string& name) {
      return (is_within(file, here) ? file.lexically_relative(here) : file).string() + ':' + name;
    };
    std::set<std::string> labels;
    std::set<std::string> files;
    for (const KernelRow& row : kernels) {
      if (row.name.empty()) continue;
      labels.insert(label(row.origin, row.name));
      files.insert(row.origin);
    }
    // A file's text is shipped even if it has no kernel with a name.
    for (const KernelRow& row : kernels) {
      if (!files.contains(row.origin)) labels.insert(label(row.origin, "*"));
    }
    std::map<std::pair<std::string, std::string>, std::string> origins;
    for (const KernelRow& row : selection_.kernels())
      origins[{row.source_digest.hex(), row.name}] = row.origin;
    for (const Record& record : selection_.records()) {
      const auto origin = origins.find({record.source_digest, record.kernel});
      labels.insert(label(origin == origins.end() ? record.source : origin->second, record.kernel));
    }
    return {labels.begin(), labels.end()};
  }

  Database& cache_;
  std::string cache_title_;
  const fs::path& file_;
  const ExportFilter& filter_;
  Selection selection_;
};

}  // namespace

ExportReport export_bundle(Store& store, const fs::path& named, const ExportFilter& filter,
                           Packer& packer) {
  if (filter.all && !filter.paths.empty())
    throw InputError("an export takes either all of the cache or what is from some paths");
  store.flush(Layer::usual_patience);
  // What a link leads to is replaced, since others may read that.
  const fs::path file = fs::is_symlink(named) ? fs::weakly_canonical(named) : named;
  if (file_id(file) && file_id(file) == file_id(store.cache().path())) {
    throw InputError(fmt::format("{} is the cache itself", file.string()));
  }
  // A build does not store again what it finds in a bundle, so the result may be incomplete.
  for (const Layer* layer : store.files()) {
    if (layer->kind() != Layer::Kind::bundle) continue;
    log(Level::warning,
        fmt::format("only the cache is exported; to add {}, import it first", layer->title()));
  }
  const bool as_text = lower_case(file.extension().native()) == ".json";
  const std::string title = store.cache().title();
  refresh_selected(store, filter);
  const FolderLock lock(file);
  std::optional<ExportReport> report;
  try {
    read_or_fail(store.cache(), [&](Database& cache) {
      // An open statement holds one snapshot for all the reads below.
      Query snapshot = cache.query("SELECT name FROM sqlite_master");
      snapshot.next();
      const Exporter exporter(cache, title, file, filter, as_text);
      report = as_text ? exporter.write_text() : exporter.write_bundle(packer);
    });
    if (!report) refuse_empty(title, as_text ? "tune" : "build");
    return std::move(*report);
  } catch (const ExportFailure& failure) {
    throw CacheError(failure.what());
  }
}

}  // namespace ktune::detail
