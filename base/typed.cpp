#include "base/typed.hpp"

#include <fmt/core.h>

#include <ktune/error.hpp>

#include "base/text.hpp"

namespace ktune::detail {

std::string typed_text(std::string bytes, std::string_view path) {
  if (bytes.size() > std::size_t{4} << 20) {
    throw InputError(fmt::format("{} is larger than the 4 MiB that such a file may have", path));
  }
  return normalize_text(std::move(bytes), path);
}

std::string syntax_hint(std::string_view text, std::size_t line, std::string_view complaint) {
  const auto has = [](std::string_view whole, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](auto part) { return whole.find(part) != whole.npos; });
  };
  if (has(complaint, {"utf-8", "UTF-8"})) return "; save the file as UTF-8";
  if (has(complaint, {"escape sequence", "unicode scalar", "backslash", "'\\u'"})) {
    return "; in a path, write / between folders";
  }
  for (; line > 1; --line) text.remove_prefix(text.find('\n') + 1);
  text = text.substr(0, text.find('\n'));
  if (has(text, {"\u201C", "\u201D", "\u201E", "\u2018", "\u2019"})) {
    return "; the line has curly quotes, which must be straight ones";
  }
  if (has(text, {"\u00A0", "\u202F", "\u200B", "\uFEFF"})) {
    return "; the line has a no-break or invisible space, which must be a plain one";
  }
  return {};
}

fs::path typed_path(const fs::path& folder, const std::string& text, std::string_view place) {
  const bool has_escape = std::ranges::any_of(text, [](unsigned char c) { return c < ' '; });
  fs::path path = folder / text;
  if (!has_escape && !contains(text, '\\')) return path;
  if (!contains(text, '\0') && exists(path.native())) return path;
  if (has_escape) {
    throw InputError(fmt::format(
        "{}: a backslash in this path was read as an escape; write / between folders", place));
  }
  return folder / replace_all(text, "\\", "/");
}

}  // namespace ktune::detail
