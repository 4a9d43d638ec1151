#include "compile/catalog.hpp"

#include <fmt/core.h>

#include <ranges>
#include <set>

#include "base/log.hpp"
#include "base/text.hpp"
#include "cache/compression.hpp"
#include "core/work/kernel/step.hpp"
#include "core/work/manifest/collect.hpp"
#include "core/work/manifest/provenance.hpp"

namespace ktune::detail {
namespace {

/// A step may be called as a kernel is, so its row's name starts with this.
constexpr std::string_view step_prefix = "step ";

/// It has no payload or checksum yet.
StoredKernel bare_row_of(const Definition& definition) {
  const Digest& digest = definition.sources->digest;
  return {definition.step ? std::string(step_prefix) + definition.name : definition.name,
          definition.capture          ? definition.sources->main().name
          : definition.origin.empty() ? fmt::format("<{}>", digest.hex().substr(0, 12))
                                      : definition.origin.string(),
          digest};
}

/// A source's own values may differ from one target to the next, so they are not stored.
const KernelSpec& spec_of(const Definition& definition) {
  return definition.as_listed ? *definition.as_listed : definition;
}

/// It ends a payload. Its first frame tells what is in that without packing or unpacking the
/// sources, and its second is the Provenance.
std::string label_of(const KernelSpec& spec) {
  return skipped_frame(digest_of_spec(spec).bytes()) + skipped_frame(encode(provenance_of(spec)));
}

StoredKernel row_of(const Definition& definition, const KernelSpec& spec) {
  StoredKernel row = bare_row_of(definition);
  row.payload = compress(encode_spec(spec)) + label_of(spec);
  row.checksum = row.sum();
  return row;
}

/// The row of a kernel that has no file, which now belongs to this folder.
StoredKernel used_in(StoredKernel row, const std::string& folder) {
  const std::vector<std::string_view> frames = frames_of(row.payload);
  row.payload = std::string(frames[0]) + skipped_frame(frames.size() > 1 ? frames[1] : "") +
                skipped_frame(encode(Provenance{folder}));
  row.checksum = row.sum();
  return row;
}

/// Whether `old` stands for the same kernel as `row`, from a bundle or from before a move.
bool is_superseded(const StoredKernel& old, const StoredKernel& row) {
  if (old.origin == row.origin) return false;
  if (!old.origin.starts_with('/')) return row.origin.ends_with('/' + old.origin);
  const fs::path before = old.origin;
  const fs::path now = row.origin;
  return (before.filename() == now.filename() || before.parent_path() == now.parent_path()) &&
         !exists(old.origin);
}

void add(Contents& contents, const StoredKernel& row) {
  if (!row.name.empty()) {
    for (const StoredKernel& old : contents.kernels_named(row.name)) {
      if (is_superseded(old, row)) contents.remove(old);
    }
  }
  contents.put(row);
}

/// A step's kernels as they are on their own.
std::vector<DefinitionPtr> kernels_alone(const Definition& definition) {
  std::vector<DefinitionPtr> kernels;
  kernels.reserve(definition.kernels.size());
  for (std::size_t i = 0; i < definition.kernels.size(); ++i)
    kernels.push_back(define(definition.step->kernels[i]));
  return kernels;
}

/// So that its winners can be exported where its source is not. A real source goes first.
void catalog_captured(Store& store, const Definition& definition) {
  std::vector<StoredKernel> rows{row_of(definition, spec_of(definition))};
  for (const DefinitionPtr& kernel : kernels_alone(definition)) {
    Definition within = *kernel;
    within.capture = definition.capture;
    rows.push_back(row_of(within, *kernel));
  }
  store.write(
      [&](Contents& contents) {
        for (const StoredKernel& row : rows) {
          if (std::ranges::all_of(contents.kernels_named(row.name), [&](const StoredKernel& old) {
                return old.origin == row.origin;
              }))
            contents.put(row);
        }
      },
      false);
}

/// Reads the rows that `name` may mean, of those with different contents.
std::vector<StoredKernel> matches_in(const Contents& contents, std::string_view name,
                                     Catalogued kind, std::vector<std::string>& known) {
  const bool wants_step = kind == Catalogued::step;
  std::vector<StoredKernel> listed =
      contents.kernels_named(fmt::format("{}{}", wants_step ? step_prefix : "", name));
  if (listed.empty()) listed = contents.kernels();
  std::vector<StoredKernel> matches;
  std::set<Digest> seen;
  for (const StoredKernel& entry : listed) {
    const std::string own = name_of(entry);
    if (own.empty() || is_step(entry) != wants_step) continue;
    add_once(known, own);
    if (!names_kernel(name, entry.origin, own) || !seen.insert(entry.checksum).second) continue;
    if (auto row = contents.kernel(entry.name, entry.origin)) matches.push_back(std::move(*row));
  }
  return matches;
}

/// Projects may share a source. The table in the current folder's manifest then goes first.
std::optional<Provenance> provenance_here(const StoredKernel& row) {
  std::optional<Provenance> stored = provenance_in(row);
  const std::string here = absolute_path(manifest_name);
  if (!stored || stored->listing.empty() || stored->listing == here || !exists(here)) return stored;
  Provenance own{.listing = here, .follows_manifest = true};
  const std::optional<KernelTable> table = table_of(row.name, own);
  return table && absolute_path(table->sources.front()) == row.origin ? own : stored;
}

/// A file that is gone leaves the kernel as it was stored.
KernelSpec read_row(const StoredKernel& row, bool follows) {
  KernelSpec stored = decode_spec(decompress(row.payload));
  if (!follows || !row.origin.starts_with('/')) return stored;
  std::optional<KernelSpec> fresh = read_again(stored, row.origin, provenance_here(row));
  if (!fresh) return stored;
  fresh->provenance.as_named = std::make_shared<const KernelSpec>(*fresh);
  return std::move(*fresh);
}

/// Whether a spec has the macros that the row's build added. If not, it must not take its place.
bool is_as_built(const StoredKernel& row, const KernelSpec& spec) {
  return provenance_in(row).value_or(Provenance()).macros == spec.provenance.macros;
}

/// Those whose files have gone from a folder that has just been built.
std::vector<StoredKernel> rows_of_deleted_files(
    const Contents& contents, const std::map<std::string, std::set<Digest>>& built) {
  std::set<std::string_view> folders;
  const auto folder_of = [](std::string_view file) { return file.substr(0, file.rfind('/')); };
  for (const auto& [origin, digests] : built) folders.insert(folder_of(origin));
  std::vector<StoredKernel> rows = contents.kernels();
  std::erase_if(rows, [&](const StoredKernel& row) {
    return !row.origin.starts_with('/') || built.contains(row.origin) ||
           !folders.contains(folder_of(row.origin)) || exists(row.origin);
  });
  return rows;
}

bool has_all_text_of(const KernelSpec& ours, const KernelSpec& theirs) {
  const auto has_text = [](const SourceFile& file) {
    return !file.text.empty() && !file.is_left_out;
  };
  if (ours.step && theirs.step)
    return std::ranges::equal(ours.step->kernels, theirs.step->kernels, has_all_text_of);
  return std::ranges::equal(ours.sources->files, theirs.sources->files, std::greater_equal(),
                            has_text, has_text);
}

/// Whether `row` is `old`, or `old` without some of its sources.
bool adds_nothing(const StoredKernel& row, const StoredKernel& old) {
  if (old.source_digest != row.source_digest || !old.intact()) return false;
  if (frames_of(old.payload).front() == frames_of(row.payload).front()) return true;
  const KernelSpec ours = decode_spec(decompress(old.payload));
  const KernelSpec theirs = decode_spec(decompress(row.payload));
  return digest_of_options(ours) == digest_of_options(theirs) &&
         ours.check_files == theirs.check_files && has_all_text_of(ours, theirs);
}

/// The kernels of that name whose path ends as the bundle's does.
std::vector<StoredKernel> namesakes_of(const Contents& cache, const StoredKernel& row) {
  std::vector<StoredKernel> namesakes;
  for (const StoredKernel& old : cache.kernels_named(row.name)) {
    if (old.origin != row.origin && !old.origin.ends_with('/' + row.origin)) continue;
    if (auto found = cache.kernel(old.name, old.origin)) namesakes.push_back(std::move(*found));
  }
  return namesakes;
}

}  // namespace

void catalog_if_new(Store& store, const Definition& definition) {
  if (definition.capture) return catalog_captured(store, definition);
  for (const DefinitionPtr& kernel : definition.kernels) catalog_if_new(store, *kernel);
  // One that came from a bundle has neither an origin nor anything new to say.
  const bool is_text = definition.sources->main().name.starts_with('<');
  if (definition.origin.empty() && (!is_text || definition.provenance.folder.empty())) return;
  // A name follows its files, but must not take on the macros that one caller added.
  const std::shared_ptr<const KernelSpec>& as_named = definition.provenance.as_named;
  const StoredKernel row = row_of(definition, as_named ? *as_named : spec_of(definition));
  store.write(
      [&](Contents& contents) {
        std::optional<StoredKernel> old = contents.kernel(row.name, row.origin);
        if (!old || !old->intact() || old->source_digest != row.source_digest ||
            ((as_named || definition.step) && old->checksum != row.checksum &&
             is_as_built(*old, as_named ? *as_named : definition))) {
          add(contents, row);
        } else if (is_text) {
          contents.put(used_in(std::move(*old), definition.provenance.folder));
        }
      },
      false);
}

void catalog(Store& store, std::vector<DefinitionPtr> definitions) {
  for (const DefinitionPtr& step : std::vector(definitions)) {
    for (DefinitionPtr& kernel :
         step->capture ? std::vector<DefinitionPtr>() : kernels_alone(*step)) {
      if (std::ranges::none_of(definitions, [&](const DefinitionPtr& other) {
            return other->name == kernel->name && other->origin == kernel->origin;
          }))
        definitions.push_back(std::move(kernel));
    }
  }
  std::vector<const Definition*> changed;
  std::map<std::string, std::set<Digest>> versions;
  for (const DefinitionPtr& definition : definitions) {
    if (definition->capture) {
      catalog_captured(store, *definition);
      continue;
    }
    changed.push_back(definition.get());
    // Each step of a manifest has a digest of its own.
    if (!definition->step)
      versions[bare_row_of(*definition).origin].insert(definition->sources->digest);
  }
  // An unchanged build must not need the write lock.
  std::vector<StoredKernel> deleted;
  store.read_each([&](const Contents& contents, const LayerInfo& layer) {
    if (layer.kind() == LayerInfo::Kind::bundle) return;
    if (layer.kind() == LayerInfo::Kind::cache) deleted = rows_of_deleted_files(contents, versions);
    std::erase_if(changed, [&](const Definition* definition) {
      const StoredKernel bare = bare_row_of(*definition);
      const std::optional<StoredKernel> old = contents.kernel(bare.name, bare.origin);
      return old && old->payload.ends_with(label_of(spec_of(*definition))) && old->intact();
    });
  });
  if (changed.empty() && deleted.empty()) return;
  std::vector<StoredKernel> rows;
  rows.reserve(changed.size());
  for (const Definition* definition : changed)
    rows.push_back(row_of(*definition, spec_of(*definition)));
  store.write(
      [&](Contents& contents) {
        for (const StoredKernel& old : contents.kernels()) {
          const auto current = versions.find(old.origin);
          if (current != versions.end() && !current->second.contains(old.source_digest)) {
            contents.remove(old);
          }
        }
        for (const StoredKernel& old : deleted) contents.remove(old);
        for (const StoredKernel& row : rows) add(contents, row);
      },
      false);
}

bool is_step(const StoredKernel& row) { return row.name.starts_with(step_prefix); }

std::string name_of(const StoredKernel& row) {
  return row.name.substr(is_step(row) ? step_prefix.size() : 0);
}

std::vector<Digest> compiled_sources(const KernelSpec& spec) {
  if (!spec.step) return {spec.sources->digest};
  std::vector<Digest> digests;
  for (const KernelSpec& kernel : spec.step->kernels) add_once(digests, kernel.sources->digest);
  return digests;
}

bool is_unlisted(const StoredKernel& row) {
  const std::optional<Provenance> provenance = provenance_in(row);
  if (!provenance || row.name.empty() || fs::path(provenance->listing).filename() != manifest_name)
    return false;
  try {
    const std::shared_ptr<const Manifest> manifest = load_manifest(provenance->listing);
    return manifest &&
           (is_step(row) ? std::ranges::count(manifest->steps, name_of(row), &StepTable::name) == 0
                         : !table_of(row.name, *provenance));
  } catch (const InputError&) {
    return false;
  }
}

void refresh_catalog(Store& store, const std::function<bool(const StoredKernel&)>& is_wanted) {
  std::vector<StoredKernel> rows;
  std::set<Digest> built;
  store.read_each([&](const Contents& contents, const LayerInfo& layer) {
    if (layer.kind() != LayerInfo::Kind::cache) return;
    rows.clear();
    for (const StoredKernel& listed : contents.kernels()) {
      std::optional<StoredKernel> row = contents.kernel(listed.name, listed.origin);
      if (row && row->origin.starts_with('/') && row->intact() && is_wanted(*row))
        rows.push_back(std::move(*row));
    }
    built = contents.sources_with_binaries();
  });
  const auto is_built = [&](const KernelSpec& spec) {
    return std::ranges::all_of(compiled_sources(spec),
                               [&](const Digest& digest) { return built.contains(digest); });
  };
  std::set<std::string> edited;
  std::vector<std::pair<const StoredKernel*, StoredKernel>> changes;
  for (const StoredKernel& row : rows) {
    try {
      const KernelSpec stored = decode_spec(decompress(row.payload));
      const std::optional<Provenance> provenance = provenance_here(row);
      const std::optional<KernelSpec> fresh =
          is_unlisted(row) ? std::nullopt : read_again(stored, row.origin, provenance);
      if (!fresh) continue;
      const DefinitionPtr today = define(*fresh);
      StoredKernel now = row_of(*today, *today);
      if (now.source_digest != row.source_digest && !is_built(*fresh)) {
        if (is_built(stored)) edited.insert(row.origin);
      } else if (now.source_digest != row.source_digest ||
                 (provenance && !provenance->listing.empty() && now.checksum != row.checksum)) {
        changes.emplace_back(&row, std::move(now));
      }
    } catch (const InputError&) {
      edited.insert(row.origin);
    }
  }
  for (const std::string& origin : edited) {
    log(Level::warning,
        fmt::format("{} is exported as it was last built, and has been edited since; "
                    "`ktune build` takes up the edit",
                    origin));
  }
  if (changes.empty()) return;
  store.write(
      [&](Contents& contents) {
        for (const auto& [old, now] : changes) {
          contents.remove(*old);
          contents.put(now);
        }
      },
      false);
}

std::optional<Provenance> provenance_today(const StoredKernel& row) {
  try {
    return provenance_here(row);
  } catch (const InputError&) {
    return provenance_in(row);
  }
}

std::optional<Provenance> provenance_in(const StoredKernel& row) {
  const std::vector<std::string_view> frames = frames_of(row.payload);
  return frames.size() > 2 ? std::optional(decode<Provenance>(frames[2])) : std::nullopt;
}

bool import_kernel(Contents& cache, const StoredKernel& row) {
  const std::string here = fs::current_path();
  const std::vector<StoredKernel> namesakes = namesakes_of(cache, row);
  const auto covers = [&](const StoredKernel& old) { return adds_nothing(row, old); };
  if (const auto old = std::ranges::find_if(namesakes, covers); old != namesakes.end()) {
    if (!old->origin.starts_with('/')) cache.put(used_in(*old, here));
    return false;
  }
  // No name could tell the new one from these. A build lists them again.
  for (const StoredKernel& old : namesakes) cache.remove(old);
  cache.put(used_in(row, here));
  return !row.name.empty();
}

DefinitionPtr find_in_catalog(Store& store, std::string_view name, Catalogued kind) {
  std::vector<StoredKernel> matches;
  std::vector<std::string> known;
  bool follows = false;
  store.read_each([&](const Contents& contents, const LayerInfo& layer) {
    if (!matches.empty()) return;
    matches = matches_in(contents, name, kind, known);
    follows = layer.kind() != LayerInfo::Kind::bundle;
    if (std::erase_if(matches, [](const StoredKernel& row) { return !row.intact(); }) != 0) {
      layer.warn_once(fmt::format("{} has a damaged entry for the kernel {}", layer.title(), name));
    }
  });
  if (matches.empty()) {
    std::erase(known, name);
    throw InputError(fmt::format(
        "no bundle or cache has a {} \"{}\"{}{}", kind == Catalogued::step ? "step" : "kernel",
        name, suggest(name, known), known.empty() ? "; does KTUNE_BUNDLES name its bundle?" : ""));
  }
  KernelSpec first = read_row(matches.front(), follows);
  // Copies of one project are one kernel, for as long as they are alike.
  if (std::ranges::any_of(matches | std::views::drop(1), [&](const StoredKernel& row) {
        return digest_of_spec(read_row(row, follows)) != digest_of_spec(first);
      })) {
    std::vector<std::string> choices;
    choices.reserve(matches.size());
    for (const StoredKernel& row : matches) choices.push_back(row.origin + ':' + name_of(row));
    throw InputError(fmt::format(
        "the name \"{}\" is ambiguous; use one of {}{}", name, join(choices),
        matches.front().origin.starts_with('<')
            ? ". Each text of a kernel in a string is kept, so build a bundle from a new cache"
            : ""));
  }
  return define(std::move(first));
}

}  // namespace ktune::detail
