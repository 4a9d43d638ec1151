#include "cache/store/catalog.hpp"

#include <fmt/core.h>

#include <set>

#include "core/base/text.hpp"
#include "core/manifest/collect.hpp"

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

/// It ends a payload, and tells what is in it without packing or unpacking the sources.
std::string label_of(const Definition& definition) {
  return skipped_frame(digest_of_draft(draft_of(definition)).bytes());
}

KernelRow row_of(const Definition& definition) {
  KernelRow row = bare_row_of(definition);
  row.payload = compress(encode_draft(draft_of(definition))) + label_of(definition);
  row.checksum = row.sum();
  return row;
}

/// Whether `old` stands for the same kernel as `row`, from a bundle or from before a move.
bool is_superseded(const KernelRow& old, const KernelRow& row) {
  if (old.origin == row.origin) return false;
  if (!old.origin.starts_with('/')) return row.origin.ends_with('/' + old.origin);
  return fs::path(old.origin).filename() == fs::path(row.origin).filename() && !exists(old.origin);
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
  const KernelRow row = row_of(definition);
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

}  // namespace

void catalog_if_new(Store& store, const Definition& definition) {
  if (definition.capture) return catalog_captured(store, definition);
  // One that came from the catalog has neither an origin nor anything new to say.
  if (definition.origin.empty() && !definition.sources->main().name.starts_with('<')) return;
  const KernelRow row = row_of(definition);
  store.write(
      [&](Database& database) {
        const std::optional<KernelRow> old = find_kernel(database, row.name, row.origin);
        if (!old || !old->intact() || old->source_digest != row.source_digest) add(database, row);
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
  store.read_each([&](Database& database, Layer& layer) {
    if (layer.kind() == Layer::Kind::bundle) return;
    std::erase_if(changed, [&](const Definition* definition) {
      const std::optional<KernelRow> old =
          find_kernel(database, definition->name, bare_row_of(*definition).origin);
      return old && old->payload.ends_with(label_of(*definition)) && old->intact();
    });
  });
  if (changed.empty()) return;
  std::vector<KernelRow> rows;
  rows.reserve(changed.size());
  for (const Definition* definition : changed) rows.push_back(row_of(*definition));
  store.write(
      [&](Database& database) {
        for (const KernelRow& old : list_kernels(database)) {
          const auto current = versions.find(old.origin);
          if (current != versions.end() && !current->second.contains(old.source_digest)) {
            remove_kernel(database, old);
          }
        }
        for (const KernelRow& row : rows) add(database, row);
      },
      false);
}

DefinitionPtr find_in_catalog(Store& store, std::string_view name) {
  std::vector<KernelRow> matches;
  std::vector<std::string> known;
  store.read_each([&](Database& database, Layer& layer) {
    if (!matches.empty()) return;
    matches = matches_in(database, name, known);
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
  if (matches.size() > 1) {
    std::vector<std::string> choices;
    choices.reserve(matches.size());
    for (const KernelRow& row : matches) choices.push_back(row.origin + ':' + row.name);
    throw InputError(fmt::format(
        "the name \"{}\" is ambiguous; use one of {}{}", name, join(choices),
        matches.front().origin.starts_with('<')
            ? ". Each text of a kernel in a string is kept, so build a bundle from a new cache"
            : ""));
  }
  return define(decode_draft(decompress(matches.front().payload)));
}

}  // namespace ktune::detail
