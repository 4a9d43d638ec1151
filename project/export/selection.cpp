#include "project/export/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/log.hpp"
#include "base/text.hpp"
#include "cache/compression.hpp"
#include "compile/catalog.hpp"
#include "compile/ownership.hpp"
#include "core/runtime/device/backend.hpp"
#include "core/work/capture/capture.hpp"
#include "core/work/kernel/step.hpp"
#include "core/work/manifest/collect.hpp"

namespace ktune::detail {
namespace {

/// Drops the imported entry for a file as a whole where that file has since been built here, so
/// that the earlier version's binaries go no further.
void drop_rebuilt_files(std::vector<StoredKernel>& rows) {
  std::set<std::string> rebuilt;
  for (const StoredKernel& row : rows) {
    if (!row.origin.starts_with('/')) continue;
    for (std::size_t at = 0; at != std::string::npos; at = row.origin.find('/', at + 1))
      rebuilt.insert(row.origin.substr(at + 1));
  }
  std::erase_if(rows, [&](const StoredKernel& row) {
    return row.name.empty() && rebuilt.contains(row.origin);
  });
}

/// The kernels within `scope` that the records may be of, by the names of their files.
std::vector<DefinitionPtr> kernels_on_disk(const fs::path& scope,
                                           const std::vector<const Record*>& records) {
  std::set<std::string> names;
  std::set<std::string> kernels;
  for (const Record* record : records) {
    names.insert(tail_of(record->source, 1));
    kernels.insert(record->kernel);
  }
  std::error_code unlisted;
  std::vector<fs::path> files;
  if (fs::is_regular_file(scope, unlisted)) files.push_back(scope);
  for (fs::recursive_directory_iterator
           entry(scope, fs::directory_options::skip_permission_denied, unlisted),
       end;
       entry != end; entry.increment(unlisted)) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.')) entry.disable_recursion_pending();
    if (names.contains(name) ||
        (name.ends_with(capture_extension) && kernels.contains(name.substr(0, name.find('-')))))
      files.push_back(entry->path());
  }
  std::vector<DefinitionPtr> found;
  for (const fs::path& file : files) {
    try {
      for (const ProjectSource& source : collect({.paths = {file}}, 1)) {
        found.insert(found.end(), source.tables.begin(), source.tables.end());
        found.insert(found.end(), source.steps.begin(), source.steps.end());
        if (source.whole) found.push_back(source.whole);
      }
    } catch (const InputError& error) {
      log(Level::debug,
          fmt::format("no records are sought for {}: {}", file.string(), error.what()));
    }
  }
  return found;
}

bool is_model(const std::string& model, const std::string& part) {
  return lower_case(model).find(lower_case(part)) != std::string::npos;
}

}  // namespace

std::string tail_of(const std::string& path, std::size_t parts) {
  std::size_t start = path.size();
  while (parts-- > 0 && start != std::string::npos && start > 0) start = path.rfind('/', start - 1);
  return start == std::string::npos ? path : path.substr(start + 1);
}

Selection::Selection(const Contents& cache, const ExportFilter& filter, bool as_text)
    : cache_(cache),
      filter_(filter),
      as_text_(as_text),
      scope_(filter),
      listed_(cache.kernels()),
      cached_(cache.records().records) {
  pick_kernels();
  find_twins();
  pick_records();
  check_filter();
}

bool Selection::is_named(const std::string& file, const std::string& kernel) {
  if (filter_.kernels.empty()) return true;
  if (kernel.empty()) return false;
  known_names_.push_back(kernel);
  bool is_wanted = false;
  for (const std::string& name : filter_.kernels) {
    if (!names_kernel(name, file, kernel)) continue;
    is_wanted = true;
    matched_names_.insert(name);
  }
  return is_wanted;
}

void Selection::pick_kernels() {
  std::vector<StoredKernel> rows = listed_;
  drop_rebuilt_files(rows);
  // The steps come last, since they go where their kernels do.
  std::ranges::stable_partition(rows, [](const StoredKernel& row) { return !is_step(row); });
  for (const StoredKernel& row : rows) {
    const std::vector<fs::path> paths = scope_.paths_holding(row.origin, [&] {
      const std::optional<StoredKernel> whole = cache_.kernel(row.name, row.origin);
      return whole && whole->intact() ? provenance_in(*whole) : std::nullopt;
    });
    matched_scopes_.insert(paths.begin(), paths.end());
    const bool is_in_scope = !paths.empty() || scope_.is_whole_cache();
    has_more_ = has_more_ || !is_in_scope;
    if (is_step(row)) pick_step(row, is_in_scope);
    if (!is_in_scope || is_step(row)) continue;
    const std::optional<StoredKernel> whole = cache_.kernel(row.name, row.origin);
    if ((whole && whole->intact() && is_unlisted(*whole)) || !is_named(row.origin, row.name))
      continue;
    pick(row);
  }
}

void Selection::pick(const StoredKernel& row) {
  kernels_.push_back(row);
  names_[row.source_digest.hex()].emplace(name_of(row));
}

void Selection::pick_step(const StoredKernel& listed, bool is_in_scope) {
  const auto read = [&](const StoredKernel& each) {
    const std::optional<StoredKernel> row = cache_.kernel(each.name, each.origin);
    return row && row->intact() && !is_unlisted(*row)
               ? define(decode_spec(decompress(row->payload)))
               : nullptr;
  };
  const DefinitionPtr step = read(listed);
  if (!step) return;
  const bool is_wanted = is_in_scope && is_named(listed.origin, step->name);
  std::vector<const StoredKernel*> lacking;
  for (const KernelSpec& kernel : step->step->kernels) {
    const auto is_it = [&](const StoredKernel& row) {
      return row.name == kernel.name && row.source_digest == kernel.sources->digest;
    };
    const auto picked = std::ranges::find_if(kernels_, is_it);
    const auto known = std::ranges::find_if(listed_, is_it);
    if (is_wanted && picked != kernels_.end()) continue;
    if (is_wanted && known != listed_.end()) {
      lacking.push_back(&*known);
      continue;
    }
    // Another project's step must not bring that project's macros along.
    const DefinitionPtr own = picked == kernels_.end() ? nullptr : read(*picked);
    if (!own || digest_of_options(*own) != digest_of_options(*define(kernel))) return;
  }
  for (const StoredKernel* row : lacking) pick(*row);
  pick(listed);
}

/// Reads the kernels that share their sources with one that the filter left out.
void Selection::find_twins() {
  const auto read = [&](const StoredKernel& listed, std::vector<DefinitionPtr>& into) {
    const std::optional<StoredKernel> row = cache_.kernel(listed.name, listed.origin);
    if (row && row->intact()) into.push_back(define(decode_spec(decompress(row->payload))));
  };
  std::set<std::pair<std::string, std::string>> picked;
  for (const StoredKernel& row : kernels_) picked.emplace(row.name, row.origin);
  for (const StoredKernel& row : listed_) {
    if (names_.contains(row.source_digest.hex()) && !picked.contains({row.name, row.origin}))
      read(row, twins_[row.source_digest.hex()].left_out);
  }
  for (const StoredKernel& row : kernels_) {
    if (const auto twins = twins_.find(row.source_digest.hex()); twins != twins_.end())
      read(row, twins->second.picked);
  }
}

template <class Stored>
bool Selection::is_only_a_twins(const std::string& source_digest, const Stored& stored) const {
  const auto twins = twins_.find(source_digest);
  const auto owns = [&](const DefinitionPtr& kernel) { return made_for(*kernel, stored); };
  return twins != twins_.end() && std::ranges::any_of(twins->second.left_out, owns) &&
         std::ranges::none_of(twins->second.picked, owns);
}

bool Selection::wants_target(const std::string& target) const {
  return filter_.targets.empty() || contains(filter_.targets, target) ||
         contains(filter_.targets, backend_of(target)) ||
         contains(filter_.specific_targets | std::views::values, target);
}

bool Selection::wants_device(const Record& record) const {
  const auto made_it = [&](const DeviceInfo& device) {
    return record.model == device.name && contains(device.targets, record.target);
  };
  return (filter_.devices.empty() && filter_.present.empty()) ||
         std::ranges::any_of(filter_.present, made_it) ||
         std::ranges::any_of(filter_.devices,
                             [&](const std::string& part) { return is_model(record.model, part); });
}

bool Selection::is_of_picked_kernel(const Record& record) const {
  const auto names = names_.find(record.source_digest);
  return names != names_.end() &&
         (filter_.kernels.empty() || names->second.contains(record.kernel)) &&
         !is_only_a_twins(record.source_digest, record);
}

bool Selection::wants(const Record& record) const {
  return wants_device(record) && wants_target(record.target) &&
         (other_jobs_.contains(record.job) || is_of_picked_kernel(record));
}

bool Selection::may_want(const StoredBinary& row) const {
  return names_.contains(row.source_digest.hex()) && wants_target(row.target) &&
         (device_targets_.empty() || device_targets_.contains(row.target));
}

bool Selection::is_anothers(const StoredBinary& row) const {
  const std::string digest = row.source_digest.hex();
  return twins_.contains(digest) && is_only_a_twins(digest, decode<CompileInputs>(row.inputs));
}

std::vector<const Record*> Selection::records_of_files() {
  std::vector<const Record*> others;
  for (const Record& record : cached_) {
    if (!names_.contains(record.source_digest)) others.push_back(&record);
  }
  if (others.empty()) return {};
  has_more_ = true;
  std::set<std::string> elsewhere;
  for (const StoredKernel& row : listed_) elsewhere.insert(row.source_digest.hex());
  std::vector<const Record*> found;
  for (const fs::path& scope : scope_.paths()) {
    if (!scope.has_relative_path()) continue;  // The whole machine is too much to search.
    for (const DefinitionPtr& kernel : kernels_on_disk(scope, others)) {
      const std::string digest = kernel->sources->digest.hex();
      for (const Record* record : others) {
        // Another project may have the same sources, and other macros.
        if (record->source_digest != digest ||
            (elsewhere.contains(digest) && !made_for(*kernel, *record)))
          continue;
        matched_scopes_.insert(scope);
        if (is_named(kernel->file, record->kernel)) found.push_back(record);
      }
    }
  }
  return found;
}

std::vector<const Record*> Selection::records_of_no_kernel() const {
  // The others are of a known kernel's earlier versions, or of a namesake's. A bundle has no use
  // for them.
  std::set<std::pair<std::string, std::string>> known;
  for (const StoredKernel& row : listed_) known.emplace(tail_of(row.origin, 1), name_of(row));
  std::vector<const Record*> found;
  for (const Record& record : cached_) {
    if (!names_.contains(record.source_digest) &&
        (as_text_ || !known.contains({tail_of(record.source, 1), record.kernel})))
      found.push_back(&record);
  }
  return found;
}

void Selection::pick_records() {
  for (const Record* record : filter_.all ? records_of_no_kernel() : records_of_files()) {
    if (!filter_.all || is_named(record->source, record->kernel)) other_jobs_.insert(record->job);
  }
  for (const Record& record : cached_) {
    if (!filter_.devices.empty() && wants_device(record)) device_targets_.insert(record.target);
    if (wants(record)) records_.push_back(record);
  }
  for (const DeviceInfo& device : filter_.present)
    device_targets_.insert(device.targets.begin(), device.targets.end());
}

void Selection::check_filter() const {
  for (const fs::path& path : filter_.paths) {
    if (!matched_scopes_.contains(absolute_path(path)))
      throw InputError(fmt::format("the cache has nothing built from {}", path.string()));
  }
  for (const std::string& name : filter_.kernels) {
    if (matched_names_.contains(name)) continue;
    const auto elsewhere = std::ranges::find_if(listed_, [&](const StoredKernel& row) {
      return !row.name.empty() && names_kernel(name, row.origin, row.name);
    });
    if (elsewhere != listed_.end()) {
      throw InputError(fmt::format(
          "the kernel \"{}\" is from {}, outside what is exported; take it with --from or --all",
          name, elsewhere->origin));
    }
    const std::set<std::string> known(known_names_.begin(), known_names_.end());
    throw InputError(fmt::format("the cache has no kernel \"{}\"{}", name,
                                 suggest(name, {known.begin(), known.end()})));
  }
  std::vector<std::string> models;
  for (const Record& record : cached_) add_once(models, record.model);
  for (const std::string& part : filter_.devices) {
    if (std::ranges::any_of(models,
                            [&](const std::string& model) { return is_model(model, part); }))
      continue;
    throw InputError(
        fmt::format("\"{}\" is neither a device here nor part of a model with tuning records{}",
                    part, suggest(part, models)));
  }
}

}  // namespace ktune::detail
