#pragma once

// What people type into manifests and other files that they write themselves.

#include <string>
#include <string_view>

#include "base/files.hpp"

namespace ktune::detail {

/// normalize_text, with an InputError for more bytes than anybody would type.
std::string typed_text(std::string bytes, std::string_view path);

/// What to append to a parser's complaint about that line, if a common slip explains it.
std::string syntax_hint(std::string_view text, std::size_t line, std::string_view complaint);

/// The path from `folder`, where a backslash separates folders unless a file has it in its name.
/// Throws an InputError that starts with `place` if one was taken for an escape, as in "a\b.cu".
fs::path typed_path(const fs::path& folder, const std::string& text, std::string_view place);

}  // namespace ktune::detail
