#include "core/work/manifest/manifest.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "base/text.hpp"
#include "base/typed.hpp"
#include "core/work/kernel/step.hpp"

namespace ktune::detail {
namespace {

/// Parsing a large manifest for each of its kernels would cost more than all the rest of a hit.
class ParsedManifests {
 public:
  std::shared_ptr<const Manifest> get(const fs::path& file, std::string bytes) {
    const std::scoped_lock lock(mutex_);
    if (parsed_.size() > most) parsed_.clear();
    auto& [known_bytes, manifest] = parsed_[file.native()];
    if (!manifest || known_bytes != bytes) {
      manifest =
          std::make_shared<const Manifest>(parse_manifest(typed_text(bytes, file.native()), file));
      known_bytes = std::move(bytes);
    }
    return manifest;
  }

 private:
  static constexpr std::size_t most = 64;

  std::mutex mutex_;
  std::map<std::string, std::pair<std::string, std::shared_ptr<const Manifest>>> parsed_;
};

bool same_file(const fs::path& a, const fs::path& b) {
  if (a == b) return true;
  const std::optional<FileId> id = file_id(a);
  return id && id == file_id(b);
}

/// For a file that is absent, one beside it whose name differs in letter case or by a slip.
std::string suggest_file(const fs::path& file) {
  std::vector<std::string> names;
  std::error_code unlisted;
  for (const auto& entry : fs::directory_iterator(file.parent_path() / ".", unlisted))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return suggest_nearest(file.filename().native(), names);
}

}  // namespace

Choice choice_of(std::string name, const std::vector<Value>& values) {
  Choice choice{std::move(name)};
  std::set<Value::Variant> seen;
  for (const Value& value : values) {
    if (seen.insert(value.variant()).second) choice.values.push_back(value);
  }
  return choice;
}

KernelSpec KernelTable::read(std::shared_ptr<const Sources> scanned) const {
  std::vector<Root> roots;
  roots.reserve(sources.size());
  for (const fs::path& source : sources) roots.push_back({source});
  try {
    KernelSpec spec = read_spec(roots, name, entry, options, std::move(scanned));
    spec.locate = locate;
    spec.provenance.listing = listing;
    spec.provenance.follows_manifest = true;
    return spec;
  } catch (const InputError& error) {
    const auto absent = std::ranges::find_if_not(
        sources, [](const fs::path& source) { return exists(source.native()); });
    throw InputError(fmt::format("{}: {}{}", locate("source", ""), error.what(),
                                 absent == sources.end() ? "" : suggest_file(*absent)));
  }
}

KernelTable KernelTable::with_include(const std::vector<fs::path>& folders) const {
  KernelTable table = *this;
  table.options.include.insert(table.options.include.begin(), folders.begin(), folders.end());
  return table;
}

const KernelTable* Manifest::find(const fs::path& source, std::string_view name) const {
  for (const auto key : {&KernelTable::name, &KernelTable::entry}) {
    std::vector<const KernelTable*> matches;
    for (const KernelTable& table : kernels) {
      if (table.*key == name && std::ranges::any_of(table.sources, [&](const fs::path& listed) {
            return same_file(listed, source);
          })) {
        matches.push_back(&table);
      }
    }
    if (matches.size() > 1) {
      throw InputError(fmt::format("{}: both {} and {} have the entry {}; ask for one by its name",
                                   file.string(), matches[0]->name, matches[1]->name, name));
    }
    if (!matches.empty()) return matches.front();
  }
  return nullptr;
}

bool Manifest::excludes(const fs::path& source) const {
  if (exclude.empty()) return false;
  const fs::path relative =
      absolute_path(source).lexically_relative(absolute_path(file.parent_path()));
  return std::ranges::any_of(exclude, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), relative.c_str(), FNM_LEADING_DIR) == 0;
  });
}

const StepTable& Manifest::step_named(std::string_view name) const {
  std::vector<std::string> names;
  for (const StepTable& step : steps) {
    if (step.name == name) return step;
    names.push_back(step.name);
  }
  throw InputError(
      fmt::format("{} has no step \"{}\"{}", file.string(), name, suggest(name, names)));
}

KernelSpec Manifest::read_step(const StepTable& table,
                               const std::vector<fs::path>& added_include) const {
  StepSpec step;
  for (const std::string& name : table.kernels) {
    step.order.push_back(static_cast<std::uint32_t>(
        std::ranges::find(step.kernels, name, &KernelSpec::name) - step.kernels.begin()));
    if (step.order.back() < step.kernels.size()) continue;
    step.kernels.push_back(
        std::ranges::find(kernels, name, &KernelTable::name)->with_include(added_include).read());
    step.kernels.back().provenance.added_include = {added_include.begin(), added_include.end()};
  }
  KernelSpec spec = step_spec(table.name, table.options, std::move(step), file);
  spec.locate = table.locate;
  spec.provenance.added_include = {added_include.begin(), added_include.end()};
  return spec;
}

std::shared_ptr<const Manifest> load_manifest(const fs::path& file) {
  static ParsedManifests& parsed = *new ParsedManifests;
  return exists(file.native()) ? parsed.get(file, read_file(file).bytes) : nullptr;
}

std::shared_ptr<const Manifest> nearest_manifest(const fs::path& folder) {
  if (auto manifest = load_manifest(folder / manifest_name)) return manifest;
  // Plain strings, since this runs for every kernel and std::filesystem::path allocates per part.
  std::string above = absolute_path(folder).native();
  while (above.size() > 1) {
    above.resize(above.rfind('/'));
    const std::string file = fmt::format("{}/{}", above, manifest_name);
    if (!exists(file)) continue;
    auto manifest = load_manifest(folder.is_absolute()
                                      ? fs::path(file)
                                      : fs::path(file).lexically_proximate(fs::current_path()));
    if (manifest) return manifest;
  }
  return nullptr;
}

KernelSpec read_with_manifest(const fs::path& source, const std::string& name,
                              const std::vector<fs::path>& added_include) {
  const std::shared_ptr<const Manifest> manifest = nearest_manifest(source.parent_path());
  if (const KernelTable* table = manifest ? manifest->find(source, name) : nullptr)
    return added_include.empty() ? table->read() : table->with_include(added_include).read();
  KernelOptions options = manifest ? manifest->common : KernelOptions();
  options.include.insert(options.include.begin(), added_include.begin(), added_include.end());
  KernelSpec spec = read_spec({{source}}, name, name, std::move(options));
  spec.provenance.follows_manifest = true;
  return spec;
}

}  // namespace ktune::detail
