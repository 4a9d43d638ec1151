#include "project/program/source_tree.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

bool is_device_source(const fs::path& file) {
  const std::optional<Language> language = language_of(file);
  return (language == Language::cuda || language == Language::hip) && !is_header(file);
}

/// Whether a compiler is given such a file, and does not merely include it.
bool is_compiled_alone(const fs::path& file) {
  return language_of(file) && language_of(file) != Language::opencl && !is_header(file);
}

bool has_file(const Sources& sources, const fs::path& file) {
  return std::ranges::count(sources.files, file_id(file), &SourceFile::id) != 0;
}

/// Whether the name is followed somewhere by parameters and a body.
bool seems_to_define(std::string_view text, const std::string& name) {
  for (std::size_t at = text.find(name); at != std::string_view::npos;
       at = text.find(name, at + 1)) {
    const std::string_view rest = trim(text.substr(at + name.size()));
    const std::size_t end = rest.find_first_of(";{");
    if ((at == 0 || !is_word_character(text[at - 1])) && rest.starts_with('(') &&
        end != std::string_view::npos && rest[end] == '{')
      return true;
  }
  return false;
}

std::vector<fs::path> files_below(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  fs::recursive_directory_iterator each(folder, fs::directory_options::skip_permission_denied,
                                        error);
  if (error) throw InputError(fmt::format("--from {}: {}", folder.string(), error.message()));
  for (std::error_code ignored; each != end(each); each.increment(ignored)) {
    if (each->path().filename().native().starts_with('.')) {
      each.disable_recursion_pending();
    } else if (each->is_regular_file(ignored)) {
      files.push_back(each->path());
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

void ProgramUnit::read() {
  std::vector<Root> roots;
  roots.reserve(flags.first_headers.size() + 1 + later_files.size());
  const auto shown = [](const fs::path& path) {
    return path.lexically_proximate(fs::current_path());
  };
  for (const fs::path& header : flags.first_headers) roots.push_back({shown(header)});
  roots.push_back({shown(file)});
  for (const fs::path& later : later_files) roots.push_back({shown(later)});
  std::vector<fs::path> folders;
  std::ranges::transform(flags.include, std::back_inserter(folders), shown);
  sources = std::make_shared<const Sources>(scan(roots, std::move(folders)));
}

bool has_launch_marks(std::string_view text) {
  return has_outside_comments(text, "<<<") || has_outside_comments(text, "<< <");
}

ProgramUnit with_launchers(ProgramUnit unit, const std::string& name,
                           std::span<const ProgramUnit> others) {
  for (const ProgramUnit& other : others) {
    const auto some_new_file = [&](const auto& test) {
      return std::ranges::any_of(other.sources->files, [&](const SourceFile& file) {
        return !has_file(*unit.sources, file.path) && test(file.text);
      });
    };
    const auto launches = [&](std::string_view text) {
      return has_word(text, name) &&
             (has_launch_marks(text) || has_outside_comments(text, "Launch"));
    };
    if (!is_compiled_alone(other.file) || has_file(*other.sources, unit.file) ||
        contains(unit.later_files, other.file) ||
        (unit.has_known_flags && !other.has_known_flags) || !some_new_file(launches) ||
        some_new_file([&](std::string_view text) { return seems_to_define(text, name); }))
      continue;
    unit.later_files.push_back(other.file);
    for (const fs::path& folder : other.flags.include) add_once(unit.flags.include, folder);
    unit.flags.defines.insert(other.flags.defines.begin(), other.flags.defines.end());
  }
  if (!unit.later_files.empty()) unit.read();
  return unit;
}

SourceTree::SourceTree(const ProgramOptions& options, std::span<const std::string> code_options)
    : folder_(absolute_path(options.from)),
      program_(fs::path(options.command.front()).stem()),
      given_{.defines = options.defines},
      files_(files_below(folder_)) {
  for (const fs::path& each : options.include) {
    if (!fs::is_directory(each))
      throw InputError(fmt::format("-I {}: no such folder", each.string()));
    if (!is_toolkit_folder(each)) given_.include.push_back(absolute_path(each));
  }
  // CMake leaves the file at the top of the folder that it builds in.
  std::vector<fs::path> places;
  if (contains(options.command.front(), '/')) {
    for (fs::path each = absolute_path(options.command.front()).parent_path(); each.has_filename();
         each = each.parent_path()) {
      if (places.empty() || exists((each / "CMakeCache.txt").native())) places.push_back(each);
    }
  }
  places.insert(places.end(), {folder_, fs::current_path(), folder_.parent_path()});
  commands_ = read_compile_commands(places, code_options);
}

std::vector<ProgramUnit> SourceTree::units_of(const fs::path& file, const BuildFlags& like) const {
  std::vector<ProgramUnit> units;
  for (auto [each, end] = commands_.equal_range(file); each != end; ++each) {
    BuildFlags flags = each->second;
    flags.include.insert(flags.include.begin(), given_.include.begin(), given_.include.end());
    for (const auto& [name, value] : given_.defines) flags.defines[name] = value;
    if (std::ranges::count(units, flags, &ProgramUnit::flags) == 0)
      units.push_back({file, flags, true});
  }
  if (units.empty()) units.push_back({file, like});
  std::erase_if(units, [](ProgramUnit& unit) {
    try {
      unit.read();
    } catch (const InputError& error) {
      log(Level::info, error.what());
    }
    return unit.sources == nullptr;
  });
  return units;
}

std::vector<ProgramUnit> SourceTree::units_for(const WatchedKernel& kernel,
                                               std::span<const WatchedKernel> all) const {
  std::vector<ProgramUnit> units;
  for (const fs::path& file : files_) {
    if (!language_of(file)) continue;
    for (ProgramUnit& unit : units_of(file, given_)) {
      if (unit.sources->has_word(kernel.bare_name()) &&
          (is_device_source(file) || unit.sources->mentions.cuda_kernel))
        units.push_back(std::move(unit));
    }
  }
  const auto likelihood = [&](const ProgramUnit& unit) {
    const bool is_included = std::ranges::any_of(units, [&](const ProgramUnit& other) {
      return other.file != unit.file && has_file(*other.sources, unit.file);
    });
    const bool is_named_alike =
        unit.file.stem() == program_ ||
        contains(unit.file.lexically_relative(folder_.parent_path()), fs::path(program_));
    return std::tuple(unit.has_known_flags, !is_included && !is_header(unit.file), is_named_alike,
                      is_device_source(unit.file),
                      std::ranges::count_if(all, [&](const WatchedKernel& each) {
                        return unit.sources->has_word(each.bare_name());
                      }));
  };
  std::multimap<decltype(likelihood({})), const ProgramUnit*, std::greater<>> ranked;
  for (const ProgramUnit& unit : units) ranked.emplace(likelihood(unit), &unit);
  std::vector<ProgramUnit> ordered;
  ordered.reserve(ranked.size());
  for (const auto& [rank, unit] : ranked) ordered.push_back(*unit);
  return ordered;
}

fs::path SourceTree::folder_with(const std::string& header, const fs::path& file) const {
  const std::string ending = '/' + header;
  fs::path nearest;
  std::ptrdiff_t least_steps = 0;
  for (const fs::path& each : files_) {
    if (!each.native().ends_with(ending)) continue;
    const fs::path folder = each.native().substr(0, each.native().size() - ending.size());
    const std::ptrdiff_t steps =
        std::ranges::distance(folder.lexically_relative(file.parent_path()));
    if (nearest.empty() || steps < least_steps)
      std::tie(nearest, least_steps) = std::tie(folder, steps);
  }
  return nearest;
}

std::vector<ProgramUnit> SourceTree::others_that_include(const fs::path& header,
                                                         const ProgramUnit& unit) const {
  std::vector<ProgramUnit> found;
  for (const fs::path& file : files_) {
    if (!is_compiled_alone(file) || has_file(*unit.sources, file)) continue;
    std::vector<ProgramUnit> others = units_of(file, unit.flags);
    if (!others.empty() && (header.empty() || has_file(*others.front().sources, header)))
      found.push_back(std::move(others.front()));
  }
  return found;
}

}  // namespace ktune::detail
