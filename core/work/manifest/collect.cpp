#include "core/work/manifest/collect.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "base/process.hpp"
#include "base/text.hpp"
#include "core/work/capture/capture.hpp"
#include "core/work/kernel/step.hpp"
#include "core/work/manifest/manifest.hpp"
#include "core/work/manifest/provenance.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

/// The language of the kernels in a file that is called C or C++, if it has any.
std::optional<Language> language_of_kernels(const fs::path& path) {
  const std::string text = read_start(path, std::size_t{16} << 20);
  if (!has_outside_comments(text, "__global__")) return std::nullopt;
  return has_outside_comments(text, "hip/") ? Language::hip : Language::cuda;
}

/// A source that has not been read yet.
struct Found {
  fs::path path;
  std::shared_ptr<const Manifest> manifest;
  std::vector<const KernelTable*> tables;
  bool joined = false;  ///< Some table lists it with other files, or a T1 file names it.
  bool is_capture = false;
  std::optional<Language> language;  ///< In place of its extension's.
  std::vector<std::pair<std::shared_ptr<const Manifest>, const StepTable*>> steps;
};

[[noreturn]] void misnamed(const fs::path& file) {
  throw InputError(fmt::format("{}: a manifest is read only under the name {}; rename it",
                               file.lexically_normal().string(), manifest_name));
}

/// The names in a folder. One that was meant for a manifest would be passed over in silence.
std::set<fs::path> names_in(const fs::path& folder, std::error_code& error) {
  std::set<fs::path> names;
  for (const auto& entry : fs::directory_iterator(folder / ".", error)) {
    names.insert(entry.path().filename());
  }
  if (exists((folder / manifest_name).native())) return names;
  for (const fs::path& name : names) {
    if (name == manifest_name) read_file(folder / name);  // A link that leads nowhere.
    // Notepad adds an ending of its own.
    if (const std::string lower = lower_case(name.native());
        lower == manifest_name || lower == std::string(manifest_name) + ".txt") {
      misnamed(folder / name);
    }
  }
  return names;
}

class Finder {
 public:
  void add(const fs::path& path) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (status.type() == fs::file_type::not_found) {
      throw InputError(fmt::format("{}: no such file or folder", path.string()));
    }
    if (error) throw InputError(fmt::format("cannot read {}: {}", path.string(), error.message()));
    if (fs::is_directory(status)) {
      add_folder(path);
    } else if (path.filename() == manifest_name) {
      add_folder(path.parent_path());
    } else if (lower_case(path.extension().native()) == ".toml") {
      misnamed(path);
    } else if (is_capture_file(path)) {
      at(path, nullptr).is_capture = true;
    } else if (is_t1_file(path)) {
      add_problem(path);
    } else {
      add_named_file(path);
    }
  }

  std::vector<Found> take() {
    std::vector<Found> sources;
    for (const auto& [manifest, tables] : tables_by_source_) add_steps(manifest);
    for (auto& [path, found] : found_) {
      if (!found.joined || !found.tables.empty()) sources.push_back(std::move(found));
    }
    return sources;
  }

 private:
  Found& at(const fs::path& path, const std::shared_ptr<const Manifest>& manifest) {
    return found_.try_emplace(absolute_path(path), Found{path, manifest}).first->second;
  }

  /// The tables that have a source within `scope`, in the order written.
  std::set<const KernelTable*> tables_within(const std::shared_ptr<const Manifest>& manifest,
                                             const fs::path& scope) {
    const auto [known, is_new] = tables_by_source_.try_emplace(manifest);
    auto& index = known->second;
    if (is_new) {
      for (const KernelTable& table : manifest->kernels) {
        for (const fs::path& source : table.sources) index.emplace(absolute_path(source), &table);
      }
    }
    const fs::path within = absolute_path(scope);
    const bool all = is_within(absolute_path(manifest->file), within);
    std::set<const KernelTable*> tables;
    for (auto next = all ? index.begin() : index.lower_bound(within);
         next != index.end() && (all || is_within(next->first, within)); ++next) {
      tables.insert(next->second);
    }
    return tables;
  }

  /// Adds the tables that have a source within `scope`. Returns whether there was one.
  bool add_tables(const std::shared_ptr<const Manifest>& manifest, const fs::path& scope) {
    if (!manifest) return false;
    const std::set<const KernelTable*> tables = tables_within(manifest, scope);
    for (const KernelTable* table : tables) {
      if (!added_.emplace(absolute_path(manifest->file), table->name).second) continue;
      at(table->sources.back(), manifest).tables.push_back(table);
      if (table->sources.size() == 1) continue;
      for (const fs::path& part : table->sources) at(part, manifest).joined = true;
    }
    return !tables.empty();
  }

  void add_steps(const std::shared_ptr<const Manifest>& manifest) {
    const auto has_table = [&](const std::string& name) {
      return added_.contains({absolute_path(manifest->file), name});
    };
    for (const StepTable& step : manifest->steps) {
      if (!std::ranges::all_of(step.kernels, has_table) ||
          !added_steps_.emplace(absolute_path(manifest->file), step.name).second)
        continue;
      Found& first =
          at(std::ranges::find(manifest->kernels, step.kernels.front(), &KernelTable::name)
                 ->sources.back(),
             manifest);
      first.steps.emplace_back(manifest, &step);
    }
  }

  void add_problem(const fs::path& path) {
    if (found_.contains(absolute_path(path))) return;
    const auto manifest =
        std::make_shared<const Manifest>(Manifest{.file = path, .kernels = {read_t1_file(path)}});
    const KernelTable& table = manifest->kernels.front();
    found_.emplace(absolute_path(path), Found{table.sources.front(), manifest, {&table}, true});
  }

  void add_named_file(const fs::path& path) {
    const auto [known, is_new] = manifest_of_folder_.try_emplace(path.parent_path());
    auto& manifest = known->second;
    if (is_new) {
      std::error_code unlisted;
      names_in(path.parent_path(), unlisted);
      manifest = nearest_manifest(path.parent_path());
    }
    if (add_tables(manifest, path)) return;
    const std::optional<Language> language = language_of(path);
    if (!language) {
      throw InputError(
          fmt::format("{}: not a .cu, .cuh, .hip or .cl file. To build it, give it a "
                      "[kernel.NAME] table with `source` and `language` in {}",
                      path.string(), manifest_name));
    }
    const std::optional<Language> of_kernels =
        is_plain(*language) ? language_of_kernels(path) : std::nullopt;
    if (is_plain(*language) && !of_kernels) {
      throw InputError(
          fmt::format("{}: plain functions are built only where {} names them, as "
                      "[kernel.FUNCTION] with source = \"{}\"",
                      path.string(), manifest_name, path.filename().string()));
    }
    at(path, manifest).language = of_kernels;
  }

  void add_folder(const fs::path& folder) {
    const auto manifest = nearest_manifest(folder);
    add_tables(manifest, folder);
    walk(folder, manifest);
  }

  void walk(const fs::path& folder, const std::shared_ptr<const Manifest>& manifest) {
    if (!visited_.insert(file_id(folder / ".")).second) return;
    std::error_code error;
    const std::set<fs::path> names = names_in(folder, error);
    if (error) {
      throw InputError(fmt::format("cannot list {}: {}", folder.string(), error.message()));
    }
    for (const fs::path& name : names) {
      const fs::path path = folder / name;
      if (name.native().starts_with('.') || (manifest && manifest->excludes(path))) continue;
      if (fs::is_directory(path, error)) {
        const auto own = load_manifest(path / manifest_name);
        add_tables(own, path);
        walk(path, own ? own : manifest);
      } else if (const auto language = language_of(name);
                 language && !is_plain(*language) && !is_header(name)) {
        at(path, manifest);
      }
    }
  }

  std::map<fs::path, Found> found_;
  std::set<std::pair<fs::path, std::string>> added_;
  std::set<std::pair<fs::path, std::string>> added_steps_;
  std::set<std::optional<FileId>> visited_;
  std::map<fs::path, std::shared_ptr<const Manifest>> manifest_of_folder_;  ///< For named files.
  std::map<std::shared_ptr<const Manifest>, std::multimap<fs::path, const KernelTable*>>
      tables_by_source_;
};

ProjectSource read_source(const Found& found, const Project& project) {
  ProjectSource source{found.path.lexically_normal().string()};
  const auto with_macros = [&](KernelSpec spec) {
    spec.provenance.added_include = {project.include.begin(), project.include.end()};
    narrow(spec, project.defines, project.precision);
    return define(std::move(spec));
  };
  const auto step_with_macros = [&](KernelSpec spec) {
    narrow_step(spec, project.defines, project.precision);
    return define(std::move(spec));
  };
  try {
    if (found.is_capture) {
      KernelSpec captured = read_capture(found.path);
      if (captured.step) {
        source.steps.push_back(step_with_macros(std::move(captured)));
      } else {
        source.add_table(with_macros(std::move(captured)));
      }
      return source;
    }
    for (const auto& [manifest, step] : found.steps)
      source.steps.push_back(step_with_macros(manifest->read_step(*step, project.include)));
    // A file may have thousands of tables, and is read once for all that can share it.
    std::map<std::pair<std::vector<fs::path>, std::vector<fs::path>>,
             std::shared_ptr<const Sources>>
        scanned;
    for (const KernelTable* listed : found.tables) {
      const KernelTable table = listed->with_include(project.include);
      std::shared_ptr<const Sources>& known = scanned[{table.sources, table.options.include}];
      source.add_table(with_macros(table.read(known)));
      known = source.tables.back()->sources;
    }
    const std::optional<Language> language = language_of(found.path);
    if (!found.joined && language &&
        (!is_plain(*language) || (found.language && found.tables.empty()))) {
      KernelOptions common = found.manifest ? found.manifest->common : KernelOptions();
      if (found.language) common.language = found.language;
      common.include.insert(common.include.begin(), project.include.begin(), project.include.end());
      KernelSpec whole = read_spec({{found.path}}, "", "", std::move(common));
      whole.provenance.follows_manifest = true;
      source.whole = with_macros(std::move(whole));
    }
  } catch (const InputError& error) {
    source.error = error.what();
  }
  return source;
}

}  // namespace

void ProjectSource::add_table(DefinitionPtr table) {
  entries.insert(table->entry.substr(0, table->entry.find('<')));
  tables.push_back(std::move(table));
}

std::vector<ProjectSource> collect(const Project& project, std::size_t threads) {
  if (project.paths.empty()) throw InputError("no file or folder was named");
  Finder finder;
  for (const fs::path& path : project.paths) finder.add(path);
  const std::vector<Found> found = finder.take();
  std::vector<ProjectSource> sources(found.size());
  parallel_for(found.size(), threads,
               [&](std::size_t i) { sources[i] = read_source(found[i], project); });
  return sources;
}

bool names_kernel(std::string_view wanted, std::string_view file, std::string_view name) {
  if (wanted == name) return true;
  if (name.ends_with(wanted) && name.substr(0, name.size() - wanted.size()).ends_with("::"))
    return true;
  if (!wanted.ends_with(name)) return false;
  std::string_view path = wanted.substr(0, wanted.size() - name.size());
  if (!path.ends_with(':')) return false;
  path.remove_suffix(1);
  if (path.starts_with("./")) path.remove_prefix(2);
  return file == path || (file.ends_with(path) && file[file.size() - path.size() - 1] == '/');
}

}  // namespace ktune::detail
