#include "cache/store/catalog.hpp"

#include <fmt/core.h>

#include <ranges>
#include <set>

#include "base/log.hpp"
#include "base/text.hpp"
#include "core/work/manifest/collect.hpp"
#include "core/work/manifest/provenance.hpp"

namespace ktune::detail {
namespace {

/// It has no payload or checksum yet.
KernelRow bare_row_of(const Definition& definition) {
  const Digest& digest = definition.sources->digest;
  return {definition.name,
          definition.capture          ? definition.sources->main().name
          : definition.origin.empty() ? fmt::format("<{}>", digest.hex().substr(0, 12))
                                      : definition.origin.string(),
          digest};
}

/// A source's own values may differ from one target to the next, so they are not stored.
const Draft& draft_of(const Definition& definition) {
  return definition.as_listed ? *definition.as_listed : definition;
}

/// It ends a payload. Its first frame tells what is in that without packing or unpacking the
/// sources, and its second is the Provenance.
std::string label_of(const Draft& draft) {
  return skipped_frame(digest_of_draft(draft).bytes()) +
         skipped_frame(encode(provenance_of(draft)));
}

KernelRow row_of(const Definition& definition, const Draft& draft) {
  KernelRow row = bare_row_of(definition);
  row.payload = compress(encode_draft(draft)) + label_of(draft);
  row.checksum = row.sum();
  return row;
}

/// The row of a kernel that has no file, which now belongs to this folder.
KernelRow used_in(KernelRow row, const std::string& folder) {
  const std::vector<std::string_view> frames = frames_of(row.payload);
  row.payload = std::string(frames[0]) + skipped_frame(frames.size() > 1 ? frames[1] : "") +
                skipped_frame(encode(Provenance{folder}));
  row.checksum = row.sum();
  return row;
}

/// Whether `old` stands for the same kernel as `row`, from a bundle or from before a move.
bool is_superseded(const KernelRow& old, const KernelRow& row) {
  if (old.origin == row.origin) return false;
  if (!old.origin.starts_with('/')) return row.origin.ends_with('/' + old.origin);
  const fs::path before = old.origin;
  const fs::path now = row.origin;
  return (before.filename() == now.filename() || before.parent_path() == now.parent_path()) &&
         !exists(old.origin);
}

void add(Database& database, const KernelRow& row) {
  if (!row.name.empty()) {
    for (const KernelRow& old : kernels_named(database, row.name)) {
      if (is_superseded(old, row)) remove_kernel(database, old);
    }
  }
  put_kernel(database, row);
}

/// So that its winners can be exported where its source is not. A real source goes first.
void catalog_captured(Store& store, const Definition& definition) {
  const KernelRow row = row_of(definition, draft_of(definition));
  store.write(
      [&](Database& database) {
        if (std::ranges::all_of(kernels_named(database, row.name),
                                [&](const KernelRow& old) { return old.origin == row.origin; }))
          put_kernel(database, row);
      },
      false);
}

/// Reads the rows that `name` may mean, of those with different contents.
std::vector<KernelRow> matches_in(Database& database, std::string_view name,
                                  std::vector<std::string>& known) {
  std::vector<KernelRow> listed = kernels_named(database, name);
  if (listed.empty()) listed = list_kernels(database);
  std::vector<KernelRow> matches;
  std::set<Digest> seen;
  for (const KernelRow& entry : listed) {
    if (entry.name.empty()) continue;
    add_once(known, entry.name);
    if (!names_kernel(name, entry.origin, entry.name) || !seen.insert(entry.checksum).second)
      continue;
    if (auto row = find_kernel(database, entry.name, entry.origin))
      matches.push_back(std::move(*row));
  }
  return matches;
}

/// Projects may share a source. The table in the current folder's manifest then goes first.
std::optional<Provenance> provenance_here(const KernelRow& row) {
  std::optional<Provenance> stored = provenance_in(row);
  const std::string here = absolute_path(manifest_name);
  if (!stored || stored->listing.empty() || stored->listing == here || !exists(here)) return stored;
  Provenance own{.listing = here, .follows_manifest = true};
  const std::optional<KernelTable> table = table_of(row.name, own);
  return table && absolute_path(table->sources.front()) == row.origin ? own : stored;
}

/// A file that is gone leaves the kernel as it was stored.
Draft read_row(const KernelRow& row, bool follows) {
  Draft stored = decode_draft(decompress(row.payload));
  if (!follows || !row.origin.starts_with('/')) return stored;
  std::optional<Draft> fresh = read_again(stored, row.origin, provenance_here(row));
  if (!fresh) return stored;
  fresh->provenance.as_named = std::make_shared<const Draft>(*fresh);
  return std::move(*fresh);
}

/// Whether a draft has the macros that the row's build added. If not, it must not take its place.
bool is_as_built(const KernelRow& row, const Draft& draft) {
  return provenance_in(row).value_or(Provenance()).macros == draft.provenance.macros;
}

/// Those whose files have gone from a folder that has just been built.
std::vector<KernelRow> rows_of_deleted_files(Database& database,
                                             const std::map<std::string, std::set<Digest>>& built) {
  std::set<std::string_view> folders;
  const auto folder_of = [](std::string_view file) { return file.substr(0, file.rfind('/')); };
  for (const auto& [origin, digests] : built) folders.insert(folder_of(origin));
  std::vector<KernelRow> rows = list_kernels(database);
  std::erase_if(rows, [&](const KernelRow& row) {
    return !row.origin.starts_with('/') || built.contains(row.origin) ||
           !folders.contains(folder_of(row.origin)) || exists(row.origin);
  });
  return rows;
}

}  // namespace

void catalog_if_new(Store& store, const Definition& definition) {
  if (definition.capture) return catalog_captured(store, definition);
  // One that came from a bundle has neither an origin nor anything new to say.
  const bool is_text = definition.sources->main().name.starts_with('<');
  if (definition.origin.empty() && (!is_text || definition.provenance.folder.empty())) return;
  // A name follows its files, but must not take on the macros that one caller added.
  const std::shared_ptr<const Draft>& as_named = definition.provenance.as_named;
  const KernelRow row = row_of(definition, as_named ? *as_named : draft_of(definition));
  store.write(
      [&](Database& database) {
        std::optional<KernelRow> old = find_kernel(database, row.name, row.origin);
        if (!old || !old->intact() || old->source_digest != row.source_digest ||
            (as_named && old->checksum != row.checksum && is_as_built(*old, *as_named))) {
          add(database, row);
        } else if (is_text) {
          put_kernel(database, used_in(std::move(*old), definition.provenance.folder));
        }
      },
      false);
}

void catalog(Store& store, const std::vector<DefinitionPtr>& definitions) {
  std::vector<const Definition*> changed;
  std::map<std::string, std::set<Digest>> versions;
  for (const DefinitionPtr& definition : definitions) {
    if (definition->capture) {
      catalog_captured(store, *definition);
      continue;
    }
    changed.push_back(definition.get());
    versions[bare_row_of(*definition).origin].insert(definition->sources->digest);
  }
  // An unchanged build must not need the write lock.
  std::vector<KernelRow> deleted;
  store.read_each([&](Database& database, Layer& layer) {
    if (layer.kind() == Layer::Kind::bundle) return;
    if (layer.kind() == Layer::Kind::cache) deleted = rows_of_deleted_files(database, versions);
    std::erase_if(changed, [&](const Definition* definition) {
      const std::optional<KernelRow> old =
          find_kernel(database, definition->name, bare_row_of(*definition).origin);
      return old && old->payload.ends_with(label_of(draft_of(*definition))) && old->intact();
    });
  });
  if (changed.empty() && deleted.empty()) return;
  std::vector<KernelRow> rows;
  rows.reserve(changed.size());
  for (const Definition* definition : changed)
    rows.push_back(row_of(*definition, draft_of(*definition)));
  store.write(
      [&](Database& database) {
        for (const KernelRow& old : list_kernels(database)) {
          const auto current = versions.find(old.origin);
          if (current != versions.end() && !current->second.contains(old.source_digest)) {
            remove_kernel(database, old);
          }
        }
        for (const KernelRow& old : deleted) remove_kernel(database, old);
        for (const KernelRow& row : rows) add(database, row);
      },
      false);
}

bool is_unlisted(const KernelRow& row) {
  const std::optional<Provenance> provenance = provenance_in(row);
  try {
    return provenance && !row.name.empty() &&
           fs::path(provenance->listing).filename() == manifest_name &&
           exists(provenance->listing) && !table_of(row.name, *provenance);
  } catch (const InputError&) {
    return false;
  }
}

void refresh_catalog(Store& store, const std::function<bool(const KernelRow&)>& is_wanted) {
  std::vector<KernelRow> rows;
  std::set<Digest> built;
  store.read_each([&](Database& database, Layer& layer) {
    if (layer.kind() != Layer::Kind::cache) return;
    rows.clear();
    for (const KernelRow& listed : list_kernels(database)) {
      std::optional<KernelRow> row = find_kernel(database, listed.name, listed.origin);
      if (row && row->origin.starts_with('/') && row->intact() && is_wanted(*row))
        rows.push_back(std::move(*row));
    }
    for (Query digests = database.query("SELECT DISTINCT source_digest FROM binaries");
         digests.next();)
      built.insert(digests.digest(0));
  });
  std::set<std::string> edited;
  std::vector<std::pair<const KernelRow*, KernelRow>> changes;
  for (const KernelRow& row : rows) {
    try {
      const Draft stored = decode_draft(decompress(row.payload));
      const std::optional<Provenance> provenance = provenance_here(row);
      const std::optional<Draft> fresh = read_again(stored, row.origin, provenance);
      if (!fresh || is_unlisted(row)) continue;
      const DefinitionPtr today = define(*fresh);
      KernelRow now = row_of(*today, *today);
      if (now.source_digest != row.source_digest && !built.contains(now.source_digest)) {
        if (built.contains(row.source_digest)) edited.insert(row.origin);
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
      [&](Database& database) {
        for (const auto& [old, now] : changes) {
          remove_kernel(database, *old);
          put_kernel(database, now);
        }
      },
      false);
}

bool is_listed_here(const KernelRow& row) {
  try {
    return provenance_here(row).value_or(Provenance()).listing == absolute_path(manifest_name);
  } catch (const InputError&) {
    return false;
  }
}

std::optional<Provenance> provenance_in(const KernelRow& row) {
  const std::vector<std::string_view> frames = frames_of(row.payload);
  return frames.size() > 2 ? std::optional(decode<Provenance>(frames[2])) : std::nullopt;
}

KernelRow as_imported(KernelRow row) { return used_in(std::move(row), fs::current_path()); }

DefinitionPtr find_in_catalog(Store& store, std::string_view name) {
  std::vector<KernelRow> matches;
  std::vector<std::string> known;
  bool follows = false;
  store.read_each([&](Database& database, Layer& layer) {
    if (!matches.empty()) return;
    matches = matches_in(database, name, known);
    follows = layer.kind() != Layer::Kind::bundle;
    if (std::erase_if(matches, [](const KernelRow& row) { return !row.intact(); }) != 0) {
      layer.warn_once(fmt::format("{} has a damaged entry for the kernel {}", layer.title(), name));
    }
  });
  if (matches.empty()) {
    std::erase(known, name);
    throw InputError(fmt::format("no bundle or cache has a kernel \"{}\"{}{}", name,
                                 suggest(name, known),
                                 known.empty() ? "; does KTUNE_BUNDLES name its bundle?" : ""));
  }
  Draft first = read_row(matches.front(), follows);
  // Copies of one project are one kernel, for as long as they are alike.
  if (std::ranges::any_of(matches | std::views::drop(1), [&](const KernelRow& row) {
        return digest_of_draft(read_row(row, follows)) != digest_of_draft(first);
      })) {
    std::vector<std::string> choices;
    choices.reserve(matches.size());
    for (const KernelRow& row : matches) choices.push_back(row.origin + ':' + row.name);
    throw InputError(fmt::format(
        "the name \"{}\" is ambiguous; use one of {}{}", name, join(choices),
        matches.front().origin.starts_with('<')
            ? ". Each text of a kernel in a string is kept, so build a bundle from a new cache"
            : ""));
  }
  return define(std::move(first));
}

}  // namespace ktune::detail
