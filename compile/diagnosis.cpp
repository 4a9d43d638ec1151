#include "compile/diagnosis.hpp"

#include <fmt/core.h>

#include <set>

#include "base/log.hpp"
#include "base/text.hpp"
#include "core/work/kernel/precisions.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

using Lines = std::vector<std::string_view>;

constexpr std::size_t most_errors = 3;
constexpr std::size_t most_lines = 18;
constexpr std::size_t longest_line = 400;

bool says(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(
      phrases, [&](auto phrase) { return text.find(phrase) != std::string_view::npos; });
}

/// A quoted line of the source is indented, and may have any word in it.
bool is_error(std::string_view line) {
  return !line.starts_with(' ') && !says(line, {": warning", ": note"}) &&
         says(line, {"error:", "error #", "error   :", "error  :", "error : ", "Error:",
                     "fatal   :", "undefined reference"});
}

Lines lines_of(std::string_view log) {
  Lines lines;
  while (!log.empty()) {
    const std::size_t end = std::min(log.find('\n'), log.size());
    if (!trim(log.substr(0, end)).empty()) lines.push_back(log.substr(0, end));
    log.remove_prefix(std::min(end + 1, log.size()));
  }
  return lines;
}

std::string first_errors(const Lines& lines, std::size_t error_count, std::size_t most) {
  auto line = error_count == 0 ? lines.begin() : std::ranges::find_if(lines, is_error);
  // GCC says where a template was needed before it says what is wrong with it.
  for (int steps = 0;
       steps < 4 && line != lines.begin() && says(line[-1], {"required from", ": In "}); ++steps)
    --line;
  std::string text;
  std::size_t errors = 0;
  std::size_t shown = 0;
  for (bool in_warning = false; line != lines.end() && shown < most_lines; ++line) {
    if (is_error(*line) && errors == most) break;
    errors += is_error(*line) ? 1 : 0;
    in_warning = error_count != 0 && !is_error(*line) && (in_warning || says(*line, {": warning"}));
    if (in_warning) continue;
    text += fmt::format("{}{}{}", text.empty() ? "" : "\n", line->substr(0, longest_line),
                        line->size() > longest_line ? "..." : "");
    ++shown;
  }
  if (line == lines.end()) return text;
  return fmt::format("{}\n({}KTUNE_LOG=debug shows the whole log)", text,
                     errors < error_count ? fmt::format("{} more; ", error_count - errors) : "");
}

/// The first word in quotes of any of the compilers' kinds.
std::string quoted_in(std::string_view line) {
  const std::size_t open = line.find_first_of("\"'", line.find("error"));
  if (open == std::string_view::npos) return {};
  return std::string(line.substr(open + 1, line.find(line[open], open + 1) - open - 1));
}

/// A folder near the source that has the header: a parent of the source's, or one inside that.
std::optional<fs::path> folder_with(const Definition& definition, const std::string& header) {
  constexpr int most_parents = 4;
  constexpr std::size_t most_entries = 200;
  fs::path parent = definition.origin.parent_path();
  for (int step = 0; step < most_parents && parent.has_relative_path();
       ++step, parent = parent.parent_path()) {
    if (exists((parent / header).native())) return parent;
    std::error_code unlisted;
    std::set<fs::path> found;
    std::size_t looked = 0;
    for (fs::directory_iterator entry(parent, unlisted), end;
         entry != end && ++looked <= most_entries; entry.increment(unlisted)) {
      if (exists((entry->path() / header).native())) found.insert(entry->path());
    }
    if (!found.empty()) return *found.begin();
  }
  return std::nullopt;
}

std::string hint_for_header(const Definition& definition, const std::string& spelled,
                            const std::string& for_host_code) {
  const std::string header = spelled.substr(1, spelled.size() - 2);
  const bool for_t1 = definition.is_from_t1();
  if (const std::optional<fs::path> folder =
          header.starts_with('/') ? std::nullopt : folder_with(definition, header)) {
    std::error_code unknown;
    return fmt::format("{} is in {}; {}", header, fs::proximate(*folder, unknown).string(),
                       for_t1 ? "add that to CompilerOptions with -I"
                              : "give that folder with -I, or under `include` in ktune.toml");
  }
  if (spelled.starts_with('<') && !for_host_code.empty())
    return fmt::format("it includes {}, so {}", spelled, for_host_code);
  return for_t1 ? "if the header is in another folder, add -IFOLDER to CompilerOptions"
                : "if the header is in another folder, use -I, or add include = [\"FOLDER\"] to "
                  "ktune.toml";
}

/// Another source in the same folder with the name at the start of a line, as a definition has it.
std::string neighbour_with(const Definition& definition, const std::string& name) {
  constexpr std::size_t most_entries = 200;
  std::error_code unlisted;
  std::set<fs::path> files;
  for (fs::directory_iterator entry(definition.origin.parent_path(), unlisted), end;
       entry != end && files.size() < most_entries; entry.increment(unlisted)) {
    if (language_of(entry->path()) == definition.language && entry->is_regular_file(unlisted) &&
        entry->path() != definition.origin)
      files.insert(entry->path());
  }
  for (const fs::path& file : files) {
    try {
      for (const std::string text = read_start(file, 1 << 20);
           const std::string_view line : lines_of(text)) {
        const std::string_view declarator = trim(line.substr(0, line.find_first_of("({[=;")));
        const bool is_last = declarator.ends_with(name) && has_word(declarator, name);
        if (!contains(std::string_view(" \t/"), line[0]) &&
            (is_last || line.starts_with("#define " + name + ' ')))
          return file.filename();
      }
    } catch (const InputError&) {
      continue;
    }
  }
  return {};
}

std::string hint_for_name(const Definition& definition, const std::string& name) {
  if (!is_identifier(name) || name.starts_with("__")) return {};
  if (const std::string other = definition.is_from_t1() ? "" : neighbour_with(definition, name);
      !other.empty())
    return fmt::format(
        "{} has {}; if it must come first, list both in the kernel's `source` in ktune.toml", other,
        name);
  if (std::ranges::any_of(name, [](char c) { return c >= 'a' && c <= 'z'; })) return {};
  return definition.is_from_t1()
             ? fmt::format("if {0} is a macro, add -D{0}=VALUE to CompilerOptions", name)
             : fmt::format(
                   "if {0} is a macro that the application supplies, add defines = {{ {0} = VALUE "
                   "}} to ktune.toml",
                   name);
}

}  // namespace

std::string first_error(const std::string& log) {
  const Lines lines = lines_of(log);
  const auto found = std::ranges::find_if(lines, is_error);
  return std::string(found != lines.end() ? *found : lines.empty() ? "" : lines.front());
}

Diagnosis diagnose(const Definition& definition, const std::string& log,
                   const Inspection& inspection, const std::string& for_host_code) {
  const Lines lines = lines_of(log);
  const std::string first = first_error(log);
  Diagnosis diagnosis{{}, static_cast<std::size_t>(std::ranges::count_if(lines, is_error))};
  // Host code draws many errors from a compiler that cannot take it, and none says why.
  const bool is_hosts = !inspection.host_code.empty() && !for_host_code.empty();
  diagnosis.text = first_errors(lines, diagnosis.error_count, is_hosts ? 1 : most_errors);
  if (diagnosis.text.ends_with("whole log)")) detail::log(Level::debug, log);
  diagnosis.lacks_header =
      says(log, {"No such file or directory", "open source file", "file not found"});
  const std::string& missing = inspection.missing_header;
  std::string hint;
  if (diagnosis.lacks_header) {
    const bool is_named =
        !missing.empty() && log.find(missing.substr(1, missing.size() - 2)) != std::string::npos;
    hint = hint_for_header(definition, is_named ? missing : "\"/\"", for_host_code);
  } else if (!inspection.expressions.empty() &&
             says(first, {"static_cast", "invalid type conversion", "cannot be initialized",
                          "cannot bind"}) &&
             says(log, {"static_cast<void (&)", "'static_cast' from type 'void"})) {
    hint =
        "the compiler gives a kernel other parameter types than Clang, which reads it first. "
        "Choose them by a macro, and not by __has_builtin or its kin";
  } else if (is_hosts) {
    hint = fmt::format("{}, so {}", translate_log(*definition.sources, inspection.host_code),
                       for_host_code);
  } else if (says(first, {"is undefined", "undeclared", "was not declared", "unknown type name",
                          "does not name a type", "has not been declared"})) {
    hint = hint_for_name(definition, quoted_in(first));
  }
  if (!hint.empty()) diagnosis.text += "\nnote: " + hint;
  return diagnosis;
}

void check_variants(const Definition& definition, const std::vector<std::string>& library_macros) {
  constexpr std::size_t shortest = 4;  // Shorter names are all near each other.
  for (const Choice& choice : definition.options.variants) {
    const std::string& name = choice.name;
    if (name.size() < shortest || name == precision_variant || contains(library_macros, name) ||
        definition.sources->has_word(name) || definition.has_use_outside_source(name))
      continue;
    std::set<std::string> words;
    replace_words(definition.sources->main().text, [&](std::string_view word, std::size_t) {
      if (word.size() >= shortest &&
          std::ranges::none_of(word, [](char c) { return c >= 'a' && c <= 'z'; }))
        words.emplace(word);
      return std::nullopt;
    });
    for (const auto& [other, value] : definition.variant) words.erase(other);
    if (const std::string hint = suggest_nearest(name, {words.begin(), words.end()}); !hint.empty())
      throw InputError(fmt::format("{}: {} never uses the variant \"{}\"{}",
                                   definition.place_of("variants", name), definition.file, name,
                                   hint));
  }
}

}  // namespace ktune::detail
