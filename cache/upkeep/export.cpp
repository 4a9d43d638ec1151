#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "cache/sql/schema.hpp"
#include "cache/upkeep/upkeep.hpp"
#include "core/base/log.hpp"
#include "core/base/replacement.hpp"
#include "core/base/text.hpp"
#include "core/device/backend.hpp"
#include "core/manifest/collect.hpp"

namespace ktune::detail {
namespace {

/// Only an earlier export is replaced: a slip of the hand must not cost a source or a cache.
void check_replaceable(const fs::path& file) {
  std::error_code absent;
  if (!fs::exists(file, absent)) return;
  if (fs::is_regular_file(file)) {
    constexpr std::size_t application_id_at = 68;
    const std::string start = read_start(file, 128);
    if (start.empty() || start.find("ktuB", application_id_at) == application_id_at ||
        start.find("\"ktune_records\"") != std::string::npos)
      return;
  }
  throw InputError(
      fmt::format("{} exists, and is neither a bundle nor tuning records. Name the file to write, "
                  "or remove that one first",
                  file.string()));
}

/// The last `parts` components of a path.
std::string tail_of(const std::string& path, std::size_t parts) {
  std::size_t start = path.size();
  while (parts-- > 0 && start != std::string::npos && start > 0) start = path.rfind('/', start - 1);
  return start == std::string::npos ? path : path.substr(start + 1);
}

/// Drops the imported entry for a file as a whole where that file has since been built here, so
/// that the earlier version's binaries go no further.
void drop_rebuilt_files(std::vector<KernelRow>& rows) {
  std::set<std::string> rebuilt;
  for (const KernelRow& row : rows) {
    if (!row.origin.starts_with('/')) continue;
    for (std::size_t at = 0; at != std::string::npos; at = row.origin.find('/', at + 1))
      rebuilt.insert(row.origin.substr(at + 1));
  }
  std::erase_if(
      rows, [&](const KernelRow& row) { return row.name.empty() && rebuilt.contains(row.origin); });
}

/// What the filter picks from one snapshot of the cache.
class Selection {
 public:
  Selection(Database& cache, const ExportFilter& filter, bool as_text)
      : cache_(cache), filter_(filter) {
    pick_kernels();
    find_twins();
    pick_records(as_text && filter.paths.empty() && filter.kernels.empty());
  }

  const std::vector<Record>& records() const { return records_; }

  CacheCounts write_bundle(const fs::path& path) {
    Database bundle(path, Database::Mode::read_write);
    bundle.execute("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF");
    create_tables(bundle, Format::bundle);
    Transaction transaction(bundle);
    for (const Record& record : records_) put_record(bundle, record);
    copy_binaries(bundle);
    copy_kernels(bundle);
    transaction.commit();
    return count_rows(bundle);
  }

 private:
  std::vector<KernelRow> kernels_within_paths() const {
    std::vector<KernelRow> rows = list_kernels(cache_);
    drop_rebuilt_files(rows);
    if (filter_.paths.empty()) return rows;
    std::set<std::string> origins;
    for (const fs::path& path : filter_.paths) {
      const fs::path scope = absolute_path(path);
      bool matched = false;
      for (const KernelRow& row : rows) {
        if (!is_within(row.origin, scope)) continue;
        origins.insert(row.origin);
        matched = true;
      }
      if (!matched)
        throw InputError(fmt::format("the cache has nothing built from {}", path.string()));
    }
    std::erase_if(rows, [&](const KernelRow& row) { return !origins.contains(row.origin); });
    return rows;
  }

  void pick_kernels() {
    std::vector<std::string> known;
    std::set<std::string> matched;
    for (const KernelRow& row : kernels_within_paths()) {
      if (!row.name.empty()) known.push_back(row.name);
      bool wanted = filter_.kernels.empty();
      for (const std::string& name : filter_.kernels) {
        if (row.name.empty() || !names_kernel(name, row.origin, row.name)) continue;
        wanted = true;
        matched.insert(name);
      }
      if (!wanted) continue;
      kernels_.push_back(row);
      sources_.insert(row.source_digest);
    }
    for (const std::string& name : filter_.kernels) {
      if (matched.contains(name)) continue;
      known.erase(std::ranges::unique(known).begin(), known.end());
      throw InputError(fmt::format("the cache has no kernel \"{}\"{}", name, suggest(name, known)));
    }
  }

  /// Reads the kernels that share their sources with one that the filter left out.
  void find_twins() {
    const auto read = [&](const KernelRow& listed, std::vector<DefinitionPtr>& into) {
      const std::optional<KernelRow> row = find_kernel(cache_, listed.name, listed.origin);
      if (row && row->intact()) into.push_back(define(decode_draft(decompress(row->payload))));
    };
    std::set<std::pair<std::string, std::string>> picked;
    for (const KernelRow& row : kernels_) picked.emplace(row.name, row.origin);
    for (const KernelRow& row : list_kernels(cache_)) {
      if (sources_.contains(row.source_digest) && !picked.contains({row.name, row.origin}))
        read(row, twins_[row.source_digest.hex()].left_out);
    }
    for (const KernelRow& row : kernels_) {
      if (const auto twins = twins_.find(row.source_digest.hex()); twins != twins_.end())
        read(row, twins->second.picked);
    }
  }

  template <class Stored, class Test>
  bool is_only_a_twins(const std::string& source_digest, const Stored& stored,
                       const Test& made_for) const {
    const auto twins = twins_.find(source_digest);
    const auto owns = [&](const DefinitionPtr& kernel) { return made_for(*kernel, stored); };
    return twins != twins_.end() && std::ranges::any_of(twins->second.left_out, owns) &&
           std::ranges::none_of(twins->second.picked, owns);
  }

  bool wants_target(const std::string& target) const {
    return filter_.targets.empty() || contains(filter_.targets, target) ||
           contains(filter_.targets, backend_of(target)) ||
           contains(filter_.specific_targets | std::views::values, target);
  }

  /// Leaves out the records of a file's earlier versions. Those of files that the cache does not
  /// know, which were imported or outlived a clear, go in only `with_unknown`.
  void pick_records(bool with_unknown) {
    std::set<std::pair<std::string, std::string>> current;
    std::set<std::string> known_files;
    for (const KernelRow& row : kernels_) {
      current.emplace(row.source_digest.hex(), row.name);
      known_files.insert(tail_of(row.origin, 1));
    }
    std::set<std::string> current_sources;
    for (const Digest& digest : sources_) current_sources.insert(digest.hex());
    std::set<std::string> matched;
    std::vector<std::string> models;
    for (Record& record : find_records(cache_, {}).records) {
      add_once(models, record.model);
      bool wanted = filter_.devices.empty() && filter_.present.empty();
      for (const DeviceInfo& device : filter_.present) {
        wanted = wanted || (record.model == device.name && contains(device.targets, record.target));
      }
      for (const std::string& model : filter_.devices) {
        if (lower_case(record.model).find(lower_case(model)) == std::string::npos) continue;
        wanted = true;
        matched.insert(model);
        device_targets_.insert(record.target);
      }
      const bool is_current = filter_.kernels.empty()
                                  ? current_sources.contains(record.source_digest)
                                  : current.contains({record.source_digest, record.kernel});
      const bool is_unknown = with_unknown && !known_files.contains(tail_of(record.source, 1));
      if (wanted && (is_current || is_unknown) && wants_target(record.target) &&
          !is_only_a_twins(record.source_digest, record, filter_.owns_record))
        records_.push_back(std::move(record));
    }
    for (const DeviceInfo& device : filter_.present)
      device_targets_.insert(device.targets.begin(), device.targets.end());
    for (const std::string& model : filter_.devices) {
      if (matched.contains(model)) continue;
      throw InputError(
          fmt::format("\"{}\" is neither a device here nor part of a model with tuning records{}",
                      model, suggest(model, models)));
    }
  }

  void copy_binaries(Database& bundle) {
    Digest last_key;
    std::set<std::string> targets;
    for_each_binary(cache_, [&](BinaryRow& row) {
      if (row.key == last_key || !sources_.contains(row.source_digest) ||
          !wants_target(row.target) ||
          (!device_targets_.empty() && !device_targets_.contains(row.target)) ||
          use_of(cache_, row.id).trial) {
        return;
      }
      if (!row.intact()) {
        throw CacheError(fmt::format("its binary of {} is damaged; build it again", row.source));
      }
      if (is_only_a_twins(row.source_digest.hex(), row, filter_.owns_binary)) return;
      last_key = row.key;
      targets.insert(row.target);
      targets.insert(backend_of(row.target));
      shipped_.insert(row.source_digest);
      // These tell of this machine and this moment, and would make equal bundles differ.
      row.imported = false;
      row.stamp = {};
      row.compile_seconds = 0;
      put_binary(bundle, row);
    });
    for (const std::string& target : filter_.targets) {
      const auto specific = filter_.specific_targets.find(target);
      if (targets.contains(target) ||
          (specific != filter_.specific_targets.end() && targets.contains(specific->second)))
        continue;
      throw InputError(fmt::format(
          "the cache has nothing to export for {}; build with --target {} first", target, target));
    }
  }

  /// Names each file by as little of its path as tells it from the others.
  std::map<std::string, std::string> short_origins() const {
    std::map<std::string, std::set<std::pair<std::string, Digest>>> contents;
    for (const KernelRow& row : kernels_) contents[row.origin].emplace(row.name, row.checksum);
    std::map<std::string, std::vector<std::string>> by_file_name;
    for (const auto& [origin, kernels] : contents)
      by_file_name[tail_of(origin, 1)].push_back(origin);
    std::map<std::string, std::string> labels;
    for (const auto& [name, origins] : by_file_name) {
      for (const std::string& origin : origins) {
        std::size_t parts = 1;
        const auto clashes = [&](const std::string& other) {
          return contents[other] != contents[origin] &&
                 tail_of(other, parts) == tail_of(origin, parts);
        };
        while (parts <= origin.size() && std::ranges::any_of(origins, clashes)) ++parts;
        labels[origin] = tail_of(origin, parts);
      }
    }
    return labels;
  }

  void copy_kernels(Database& bundle) {
    std::erase_if(kernels_,
                  [&](const KernelRow& row) { return !shipped_.contains(row.source_digest); });
    const std::map<std::string, std::string> labels = short_origins();
    std::map<std::pair<std::string, std::string>, const KernelRow*> ordered;
    for (const KernelRow& row : kernels_) ordered[{row.name, labels.at(row.origin)}] = &row;
    for (const auto& [name, listed] : ordered) {
      std::optional<KernelRow> row = find_kernel(cache_, listed->name, listed->origin);
      if (!row || !row->intact()) {
        throw CacheError(
            fmt::format("its entry for {} is damaged; build it again", listed->origin));
      }
      row->origin = name.second;
      if (!filter_.sources)
        row->payload = compress(encode_draft(decode_draft(decompress(row->payload)), false));
      put_kernel(bundle, *row);
    }
  }

  struct Twins {
    std::vector<DefinitionPtr> picked;
    std::vector<DefinitionPtr> left_out;
  };

  Database& cache_;
  const ExportFilter& filter_;
  std::map<std::string, Twins> twins_;  ///< By the digest of their sources.
  std::vector<KernelRow> kernels_;
  std::set<Digest> sources_;
  std::set<Digest> shipped_;
  std::set<std::string> device_targets_;
  std::vector<Record> records_;
};

}  // namespace

CacheCounts export_bundle(Store& store, const fs::path& file, const ExportFilter& filter) {
  store.flush(Layer::usual_patience);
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
  const Replacement<CacheError> replacement(file);
  CacheCounts counts;
  read_or_fail(store.cache(), [&](Database& cache) {
    // An open statement holds one snapshot for all the reads below.
    Query snapshot = cache.query("SELECT name FROM sqlite_master");
    snapshot.next();
    Selection selection(cache, filter, as_text);
    if (as_text) {
      const std::string text = records_to_text(selection.records());
      write_file(replacement.path(), text);
      counts = {0, selection.records().size(), 0, text.size()};
      return;
    }
    try {
      counts = selection.write_bundle(replacement.path());
    } catch (const SqlError& error) {
      // The cache is only read here, and would otherwise get the blame.
      if (!error.is_failed_write()) throw;
      throw Error(fmt::format("cannot write {}: {}", file.string(), error.what()));
    }
  });
  if ((as_text ? counts.records : counts.binaries) == 0) {
    throw CacheError(fmt::format("{} has nothing to export; run `ktune {}` first",
                                 store.cache().title(), as_text ? "tune" : "build"));
  }
  check_replaceable(file);
  replacement.commit();
  return counts;
}

}  // namespace ktune::detail
