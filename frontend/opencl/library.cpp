#include "frontend/opencl/library.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

#include "base/text.hpp"
#include "frontend/precision/prelude.hpp"

namespace ktune::detail::frontend::opencl {
namespace {

struct LibraryFile {
  bool has_built_ins;  ///< Its parts have the names of OpenCL's functions, unless those end in '_'.
  std::string_view text;
};

// clang-format off
constexpr LibraryFile library_files[] = {
    {false,
#include "opencl_language.inc"
    }, {false,
#include "opencl_vectors.inc"
    }, {true,
#include "opencl_maths.inc"
    }, {true,
#include "opencl_integers.inc"
    }, {false,
#include "opencl_conversions.inc"
    }, {true,
#include "opencl_geometry.inc"
    }, {true,
#include "opencl_groups.inc"
    }};

/// Built-ins whose names start with the first share one function. The rest gives types and modes.
constexpr std::pair<std::string_view, std::string_view> families[] = {
    {"convert_", "convert"},
    {"vload_half", "vload_half"}, {"vloada_half", "vload_half"}, {"vload", "vload"},
    {"vstore_half", "vstore_half"}, {"vstorea_half", "vstore_half"}, {"vstore", "vstore"}};
/// Starts of names that make no difference here, and what takes their place.
constexpr std::pair<std::string_view, std::string_view> synonyms[] = {
    {"native_", ""}, {"half_", ""}, {"fast_", ""}, {"atom_", "atomic_"},
    {"read_mem", "mem"}, {"write_mem", "mem"}, {"get_enqueued_", "get_"}};
// clang-format on

/// A part starts at a line "// Gives NAME...", or at a line "__KTUNE_CL_ANYTHING(NAME", and needs
/// the earlier parts whose names are among the words of its code.
struct Part {
  bool has_built_ins = false;
  std::vector<std::string> names;
  std::string text;
  std::vector<std::string> words;
};

std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words;
  replace_words(line, [&](std::string_view word, std::size_t) {
    words.emplace_back(word);
    return std::nullopt;
  });
  return words;
}

std::vector<Part> split_library() {
  constexpr std::string_view heading = "// Gives ";
  std::vector<Part> parts;
  for (const LibraryFile& file : library_files) {
    for (std::string_view rest = file.text; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n') + 1);
      rest.remove_prefix(line.size());
      if (line.starts_with(heading))
        parts.push_back({file.has_built_ins, words_of(line.substr(heading.size()))});
      if (trim(line).empty() || trim(line).starts_with("//")) continue;
      const std::vector<std::string> words = words_of(line);
      if (line.starts_with("__KTUNE_")) parts.push_back({file.has_built_ins, {words.at(1)}});
      parts.back().text += line;
      parts.back().words.insert(parts.back().words.end(), words.begin(), words.end());
    }
  }
  return parts;
}

const std::vector<Part>& library_parts() {
  static const std::vector<Part>& parts = *new std::vector(split_library());
  return parts;
}

}  // namespace

std::optional<std::string> built_in_named(std::string_view name) {
  if (name == "barrier" || name == "work_group_barrier" || name == "wait_group_events")
    return "barrier";
  for (const auto& [start, family] : families) {
    if (name.starts_with(start)) return std::string(family);
  }
  std::string plain(name);
  for (const auto& [start, replacement] : synonyms) {
    if (plain.starts_with(start)) plain.replace(0, start.size(), replacement);
  }
  const bool is_known = !plain.starts_with('_') && !plain.ends_with('_') &&
                        std::ranges::any_of(library_parts(), [&](const Part& part) {
                          return part.has_built_ins && contains(part.names, plain);
                        });
  return is_known ? std::optional(plain) : std::nullopt;
}

std::string library_for(std::set<std::string> names) {
  std::string text;
  for (const Part& part : std::views::reverse(library_parts())) {
    if (std::ranges::none_of(part.names, [&](const auto& name) { return names.contains(name); }))
      continue;
    text.insert(0, part.text);
    names.insert(part.words.begin(), part.words.end());
  }
  return "#line 1 \"<OpenCL built-ins>\"\n" +
         std::string(names.contains("__ktune_half") ? half_type() : "") + "namespace __cl {\n" +
         text + "}\n";
}

}  // namespace ktune::detail::frontend::opencl
