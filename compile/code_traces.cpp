#include "compile/code_traces.hpp"

#include <set>
#include <unordered_map>

#include "base/system/elf.hpp"
#include "base/system/failure.hpp"
#include "base/text.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// Keeps the last component.
void blank_path(std::string& code, std::size_t begin, std::size_t length) {
  const std::size_t folder = std::string_view(code).substr(begin, length).rfind('/');
  code.replace(begin, folder, folder, '_');
}

/// Among other bytes, a path is told by its starting in a folder that this machine has.
bool starts_in_a_folder(std::string_view text) {
  constexpr std::size_t shortest = 4;
  const std::size_t end = text.find('/', 1);
  return end != nowhere && end >= shortest && is_word_character(text[1]) &&
         std::ranges::all_of(text, [](unsigned char c) { return c >= ' '; }) &&
         exists(std::string(text.substr(0, end)));
}

/// For the strings that end within [begin, end).
template <class IsPath>
void blank_strings(std::string& code, std::size_t begin, std::size_t end, const IsPath& is_path) {
  constexpr std::size_t longest = 4096;
  const std::string_view part = std::string_view(code).substr(0, end);
  for (std::size_t at = begin; (at = part.find('/', at)) != nowhere; ++at) {
    const std::size_t length = part.substr(at, longest).find('\0');
    const unsigned char before = at == begin ? 0 : part[at - 1];
    if (length == nowhere || !is_path(part.substr(at, length), before)) continue;
    blank_path(code, at, length);
    at += length;
  }
}

/// Of the ELF file that `bytes` begin with. None if they only begin as one does.
std::vector<plugin::Elf::Section> sections_in(std::string_view bytes) {
  try {
    return plugin::Elf(bytes).sections();
  } catch (const plugin::Failure&) {
    return {};
  }
}

void blank_in_elf(std::string& code, std::size_t start) {
  const std::string_view elf = std::string_view(code).substr(start);
  for (const auto& [name, header] : sections_in(elf)) {
    if (header.sh_offset > elf.size() || header.sh_size > elf.size() - header.sh_offset) continue;
    const bool is_strings = name == ".debug_str" || name == ".debug_line_str" || name == ".strtab";
    if (!is_strings && !name.starts_with(".debug") && !name.starts_with(".nv_debug")) continue;
    const std::size_t begin = start + header.sh_offset;
    blank_strings(
        code, begin, begin + header.sh_size, [&](std::string_view text, unsigned char before) {
          return (is_strings && before == 0) || (before != '.' && starts_in_a_folder(text));
        });
  }
}

void blank_in_ptx(std::string& code) {
  for (std::size_t at = 0; (at = code.find(".file", at)) != nowhere; ++at) {
    const std::size_t quote = code.find_first_not_of(" \t0123456789", at + 5);
    if (quote == nowhere || quote == at + 5 || code.compare(quote, 2, "\"/") != 0) continue;
    const std::size_t end = code.find_first_of("\"\n", quote + 1);
    if (end != nowhere) blank_path(code, quote + 1, end - quote - 1);
  }
}

}  // namespace

void blank_folders(std::string& code, const std::vector<HashedFile>& system_files) {
  for (std::size_t at = 0; (at = code.find(ELFMAG, at)) != nowhere; ++at) blank_in_elf(code, at);
  blank_in_ptx(code);
  std::set<std::string_view> headers;
  for (const HashedFile& file : system_files) {
    // The loader needs a library's path.
    if (file.name.find(".so") == nowhere) headers.insert(file.name);
  }
  blank_strings(code, 0, code.size(), [&](std::string_view text, unsigned char) {
    return headers.contains(text) || (text.find("/../") != nowhere &&
                                      headers.contains(fs::path(text).lexically_normal().native()));
  });
}

bool holds_source(std::string_view code, const Sources& sources) {
  // A shorter line, or a single word, could be there by chance.
  constexpr std::size_t shortest = 12;
  const auto any_line = [](std::string_view text, const auto& test) {
    for (std::size_t end = 0; (end = text.find('\n')) != nowhere; text.remove_prefix(end + 1)) {
      const std::string_view line = trim(text.substr(0, end));
      if (line.size() >= shortest && test(line, line.substr(line.size() - shortest))) return true;
    }
    return false;
  };
  std::unordered_multimap<std::string_view, std::string_view> by_ending;
  for (const SourceFile& file : sources.files) {
    any_line(file.text, [&](std::string_view line, std::string_view ending) {
      if (contains(line, ' ')) by_ending.emplace(ending, line);
      return false;
    });
  }
  // A compiler may put the line's number in front.
  return any_line(code, [&](std::string_view line, std::string_view ending) {
    const auto [first, last] = by_ending.equal_range(ending);
    return std::ranges::any_of(first, last,
                               [&](const auto& own) { return line.ends_with(own.second); });
  });
}

}  // namespace ktune::detail
