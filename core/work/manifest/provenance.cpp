#include "core/work/manifest/provenance.hpp"

#include "base/text.hpp"
#include "core/work/kernel/precisions.hpp"
#include "core/work/kernel/step.hpp"
#include "core/work/manifest/manifest.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

/// With the options that it was stored with.
KernelSpec with_fresh_sources(const KernelSpec& stored, const std::vector<Root>& roots,
                              std::vector<fs::path> include) {
  KernelOptions options = stored.options;
  options.include = std::move(include);
  KernelSpec spec = read_spec(roots, stored.name, stored.entry, std::move(options));
  spec.check_files = stored.check_files;  // Its options no longer name them.
  return spec;
}

KernelSpec as_listed_today(const KernelSpec& stored, const fs::path& origin,
                           const Provenance& provenance) {
  const std::vector<fs::path> include(provenance.added_include.begin(),
                                      provenance.added_include.end());
  const fs::path listing = provenance.listing;
  if (is_t1_file(listing)) return read_t1_file(listing).with_include(include).read();
  if (const auto manifest = listing.empty() ? nullptr : load_manifest(listing)) {
    const auto table = std::ranges::find(manifest->kernels, stored.name, &KernelTable::name);
    if (table != manifest->kernels.end()) return table->with_include(include).read();
  }
  KernelSpec spec = read_with_manifest(origin, stored.name, include);
  // A .cpp file that was found to have kernels.
  if (const auto language = language_of(origin);
      !spec.options.language && language && is_plain(*language))
    spec.options.language = stored.options.language;
  return spec;
}

/// Nothing tells an edited manifest from the -D and -I of the build, so its options stay.
std::optional<KernelSpec> read_with_no_provenance(const KernelSpec& stored,
                                                  const fs::path& origin) {
  KernelSpec listed = read_with_manifest(origin, stored.name);
  const Sources& now = *listed.sources;
  const Sources& then = *stored.sources;
  const bool lacks_folders =
      now.main().text == then.main().text && now.files.size() < then.files.size();
  if (now.root_count != then.root_count || lacks_folders) return std::nullopt;
  if (digest_of_options(*define(listed)) == digest_of_options(stored)) return listed;
  std::vector<Root> roots;
  roots.reserve(now.root_count);
  for (std::size_t i = 0; i < now.root_count; ++i) roots.push_back({now.files[i].path});
  return with_fresh_sources(stored, roots, now.include);
}

std::optional<KernelSpec> read_step_again(const KernelSpec& stored, const Provenance& provenance) {
  const auto manifest = provenance.follows_manifest ? load_manifest(provenance.listing) : nullptr;
  if (!manifest) return std::nullopt;
  const StepTable& table = manifest->step_named(stored.name);
  for (const KernelTable& kernel : manifest->kernels) {
    if (contains(table.kernels, kernel.name) && !exists(kernel.sources.front().native()))
      return std::nullopt;
  }
  KernelSpec spec = manifest->read_step(
      table, {provenance.added_include.begin(), provenance.added_include.end()});
  narrow_step(spec, provenance.macros, provenance.precision);
  return spec;
}

}  // namespace

void narrow(KernelSpec& spec, const Values& macros, std::optional<Precision> precision) {
  spec.define(macros);
  spec.provenance.macros.insert(macros.begin(), macros.end());
  if (precision) {
    choose_precision(spec, *precision);
    spec.provenance.precision = precision;
  }
  for (Choice& choice : spec.options.variants) {
    if (spec.variant.contains(choice.name)) choice.values = {spec.variant[choice.name]};
  }
}

Provenance provenance_of(const KernelSpec& spec) {
  Provenance stored = spec.provenance;
  const fs::path folder = stored.folder;
  const auto whole = [&](const fs::path& path) { return absolute_path(folder / path).string(); };
  if (!stored.listing.empty()) stored.listing = whole(stored.listing);
  if (spec.origin.empty()) return {stored.folder, stored.listing};
  stored.folder.clear();
  for (std::string& added : stored.added_include) added = whole(added);
  for (const fs::path& include : spec.sources->include) stored.include.push_back(whole(include));
  for (std::size_t i = 0; i < spec.sources->root_count; ++i)
    stored.roots.push_back(whole(spec.sources->files[i].path));
  return stored;
}

std::optional<KernelTable> table_of(const std::string& name, const Provenance& provenance) {
  const fs::path listing = provenance.listing;
  const auto manifest = listing.filename() == manifest_name ? load_manifest(listing) : nullptr;
  if (!manifest) return std::nullopt;
  const auto table = std::ranges::find(manifest->kernels, name, &KernelTable::name);
  return table == manifest->kernels.end() ? std::nullopt : std::optional(*table);
}

std::optional<KernelSpec> read_again(const KernelSpec& stored, const fs::path& origin,
                                     const std::optional<Provenance>& provenance) {
  if (stored.step) return provenance ? read_step_again(stored, *provenance) : std::nullopt;
  if (!exists(origin.native())) {
    // Its table may name another file now.
    const std::optional<KernelTable> table =
        provenance ? table_of(stored.name, *provenance) : std::nullopt;
    if (!table || !provenance || !exists(table->sources.front().native())) return std::nullopt;
    Provenance moved = *provenance;
    moved.roots.assign(table->sources.begin(), table->sources.end());
    return read_again(stored, table->sources.front(), moved);
  }
  if (!provenance) return read_with_no_provenance(stored, origin);
  const auto is_there = [](const std::string& file) { return exists(file); };
  if (!std::ranges::all_of(provenance->roots, is_there)) return std::nullopt;
  if (!provenance->follows_manifest ||
      (!provenance->listing.empty() && !is_there(provenance->listing))) {
    std::vector<Root> roots;
    roots.reserve(provenance->roots.size());
    for (const std::string& root : provenance->roots) roots.push_back({root});
    return with_fresh_sources(stored, roots,
                              {provenance->include.begin(), provenance->include.end()});
  }
  KernelSpec spec = as_listed_today(stored, origin, *provenance);
  spec.provenance.added_include = provenance->added_include;
  narrow(spec, provenance->macros, provenance->precision);
  return spec;
}

}  // namespace ktune::detail
