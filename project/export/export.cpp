// Exporting the part of the cache that belongs to some folders, as a bundle or as text.

#include <fmt/core.h>

#include <algorithm>
#include <ktune/cache.hpp>

#include "base/log.hpp"
#include "base/replacement.hpp"
#include "base/size_limit.hpp"
#include "base/text.hpp"
#include "cache/export_file.hpp"
#include "cache/records.hpp"
#include "cache/upkeep.hpp"
#include "compile/catalog.hpp"
#include "jit/devices.hpp"
#include "jit/session_state.hpp"
#include "project/export/bundle_builder.hpp"

namespace ktune {

using namespace detail;

namespace {

[[noreturn]] void refuse_empty(const std::string& cache_title, std::string_view command) {
  throw ExportFailure(
      fmt::format("{} has nothing to export; run `ktune {}` first", cache_title, command));
}

class Exporter {
 public:
  Exporter(const Contents& cache, std::string cache_title, const fs::path& file,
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

  ExportReport write_bundle(BundlePacker& packer) const {
    std::vector<Record> kept;
    std::vector<Record> aside;
    if (has_earlier(file_, StoredKind::bundle)) {
      for (Record& record : records_only_in(file_, selection_.cached_records()))
        (selection_.wants(record) ? kept : aside).push_back(std::move(record));
    }
    const Replacement<ExportFailure> replacement(file_);
    BundleBuilder builder(replacement.path(), file_, cache_, selection_, packer);
    builder.add_records(merge_records(selection_.records(), kept));
    builder.add_cached_binaries();
    if (!kept.empty())
      read_bundle(file_, [&](const Contents& earlier) { builder.add_binaries_for(kept, earlier); });
    check_targets(builder);
    ExportReport report{builder.finish(), taken(builder.kernels())};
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

  void check_targets(const BundleBuilder& builder) const {
    for (const std::string& target : filter_.targets) {
      const auto specific = filter_.specific_targets.find(target);
      if (builder.serves(target) ||
          (specific != filter_.specific_targets.end() && builder.serves(specific->second)))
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
  std::vector<std::string> taken(const std::vector<StoredKernel>& kernels) const {
    const fs::path here = fs::current_path();
    const auto label = [&](const fs::path& file, const std::string& name) {
      return (is_within(file, here) ? file.lexically_relative(here) : file).string() + ':' + name;
    };
    std::set<std::string> labels;
    std::set<std::string> files;
    for (const StoredKernel& row : kernels) {
      if (row.name.empty()) continue;
      labels.insert(label(row.origin, name_of(row)));
      files.insert(row.origin);
    }
    // A file's text is shipped even if it has no kernel with a name.
    for (const StoredKernel& row : kernels) {
      if (!files.contains(row.origin)) labels.insert(label(row.origin, "*"));
    }
    std::map<std::pair<std::string, std::string>, std::string> origins;
    for (const StoredKernel& row : selection_.kernels())
      origins[{row.source_digest.hex(), name_of(row)}] = row.origin;
    for (const Record& record : selection_.records()) {
      const auto origin = origins.find({record.source_digest, record.kernel});
      labels.insert(label(origin == origins.end() ? record.source : origin->second, record.kernel));
    }
    return {labels.begin(), labels.end()};
  }

  const Contents& cache_;
  std::string cache_title_;
  const fs::path& file_;
  const ExportFilter& filter_;
  Selection selection_;
};

ExportReport export_filtered(Store& store, const fs::path& named, const ExportFilter& filter,
                             BundlePacker& packer) {
  if (filter.all && !filter.paths.empty())
    throw InputError("an export takes either all of the cache or what is from some paths");
  store.flush(usual_patience);
  // What a link leads to is replaced, since others may read that.
  const fs::path file = fs::is_symlink(named) ? fs::weakly_canonical(named) : named;
  if (file_id(file) && file_id(file) == file_id(store.cache().path())) {
    throw InputError(fmt::format("{} is the cache itself", file.string()));
  }
  // A build does not store again what it finds in a bundle, so the result may be incomplete.
  for (const LayerInfo* layer : store.files()) {
    if (layer->kind() != LayerInfo::Kind::bundle) continue;
    log(Level::warning,
        fmt::format("only the cache is exported; to add {}, import it first", layer->title()));
  }
  const bool as_text = lower_case(file.extension().native()) == ".json";
  const std::string title = store.cache().title();
  refresh_catalog(store, [scope = ExportScope(filter)](const StoredKernel& row) {
    return scope.is_whole_cache() ||
           !scope.paths_holding(row.origin, [&] { return provenance_today(row); }).empty();
  });
  const FolderLock lock(file);
  std::optional<ExportReport> report;
  try {
    read_whole(store, store.cache(), [&](const Contents& cache) {
      const Exporter exporter(cache, title, file, filter, as_text);
      report = as_text ? exporter.write_text() : exporter.write_bundle(packer);
    });
    if (!report) refuse_empty(title, as_text ? "tune" : "build");
    return std::move(*report);
  } catch (const ExportFailure& failure) {
    throw CacheError(failure.what());
  }
}

ExportFilter filter_for(Toolchain& toolchain, const ExportOptions& options) {
  ExportFilter filter{options};
  std::erase_if(filter.devices, [&](const std::string& device) {
    if (!contains_backend(backend_of(device))) return false;
    filter.present.push_back(select_in_worker(toolchain, device));
    return true;
  });
  for (std::string& target : filter.targets) {
    // An alias such as host:native must become the name that was stored.
    if (target.find(':') != std::string::npos && contains_backend(backend_of(target))) {
      const Target& described = toolchain.target(target);
      target = described.id;
      if (!described.specific.empty()) filter.specific_targets[target] = described.specific;
    }
  }
  return filter;
}

}  // namespace

ExportReport export_cache(const Session& session, const fs::path& file,
                          const ExportOptions& options) {
  const SizeLimitGuard limited;
  Services& services = services_of(session);
  const ExportFilter filter = filter_for(services.toolchain, options);
  Access::state(session)->catalog_texts();
  BundlePacker packer(services.toolchain, options.sources);
  return export_filtered(services.store, file, filter, packer);
}

}  // namespace ktune
