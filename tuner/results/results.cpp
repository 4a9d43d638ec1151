#include <fmt/core.h>
#include <unistd.h>

#include <ktune/error.hpp>
#include <ktune/results.hpp>
#include <set>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/replacement.hpp"
#include "base/stored_files.hpp"
#include "base/text.hpp"
#include "tuner/results/formats.hpp"

namespace ktune {
namespace detail::formats {
namespace {

std::string ending_of(const fs::path& file) { return lower_case(file.extension().native()); }

/// "-blur_float" for "blur<float>": short, and needing no quotes in any shell or file system.
std::string name_part(std::string_view text) {
  constexpr std::size_t longest = 40;
  std::string part;
  for (const char c : text.substr(0, longest)) {
    if (is_word_character(c) || c == '.') {
      part += c;
    } else if (!part.empty() && !part.ends_with('_')) {
      part += '_';
    }
  }
  if (part.ends_with('_')) part.pop_back();
  return part.empty() ? part : '-' + part;
}

std::vector<fs::path> file_for_each(std::span<const TuneResult> results, const fs::path& file) {
  const auto describe = [](const TuneResult& result) {
    return name_part(result.kernel) + name_part(to_string(result.variant)) +
           name_part(result.device) + name_part(to_string(result.size.range));
  };
  std::multiset<std::string> descriptions;
  for (const TuneResult& result : results) descriptions.insert(describe(result));

  std::set<std::string> taken;  // In lower case, since some file systems ignore case.
  std::vector<fs::path> files;
  for (const TuneResult& result : results) {
    std::string wanted = describe(result);
    if (descriptions.count(wanted) > 1) wanted += name_part(to_string(result.size.named));
    const auto named = [&](const std::string& name) {
      return file.parent_path() / (file.stem().native() + name + file.extension().native());
    };
    // These names are not known before the search, so it is too late to refuse one.
    std::string name = wanted;
    for (int copy = 2;
         !taken.insert(lower_case(name)).second || stored_kind(named(name)) != StoredKind::none;
         ++copy) {
      name = fmt::format("{}-{}", wanted, copy);
    }
    files.push_back(named(name));
  }
  return files;
}

void replace_file(const fs::path& file, std::string_view text) {
  const Replacement<Error> replacement(file);
  write_file(replacement.path(), text);
  replacement.commit();
}

/// Why results cannot go to the file, or nothing.
std::string obstacle_to(const fs::path& file) {
  const std::string ending = ending_of(file);
  if (ending != ".csv" && ending != ".json" && ending != ".html") {
    return "its name must end in .csv, .json (for T4) or .html (for a report)";
  }
  std::error_code unknown;
  const fs::path folder = file.has_parent_path() ? file.parent_path() : ".";
  if (!fs::is_directory(folder, unknown)) return "there is no folder " + folder.native();
  if (access(folder.c_str(), W_OK | X_OK) != 0) return system_reason();
  if (!fs::exists(file, unknown)) return {};
  if (!fs::is_regular_file(file, unknown)) return "it exists, and is not a regular file";
  if (const StoredKind kind = stored_kind(file); kind != StoredKind::none)
    return fmt::format("it holds {}, which would be lost", title(kind));
  // A problem and its results have the same ending, so a slip of the hand could cost the problem.
  constexpr std::size_t enough = 1 << 16;
  const std::string start =
      ending == ".json" ? lower_case(decode_text(read_start(file, enough))) : "";
  if (start.find("\"configurationspace\"") != std::string::npos) {
    return "it holds a T1 problem, which would be lost";
  }
  return {};
}

}  // namespace
}  // namespace detail::formats

void check_results_file(const std::filesystem::path& file) {
  if (const std::string obstacle = detail::formats::obstacle_to(file); !obstacle.empty()) {
    throw InputError(fmt::format("cannot write results to {}: {}", file.native(), obstacle));
  }
}

std::vector<std::filesystem::path> write_results(std::span<const TuneResult> results,
                                                 const std::filesystem::path& file) {
  using namespace detail::formats;
  check_results_file(file);
  if (ending_of(file) == ".html") {
    replace_file(file, report_text(results));
    return {file};
  }
  const auto text_of = ending_of(file) == ".csv" ? csv_text : t4_text;
  if (results.size() <= 1) {
    replace_file(file, results.empty() ? text_of({}) : text_of(results.front()));
    return {file};
  }
  std::vector<std::filesystem::path> files = file_for_each(results, file);
  for (std::size_t i = 0; i < files.size(); ++i) replace_file(files[i], text_of(results[i]));
  return files;
}

}  // namespace ktune
