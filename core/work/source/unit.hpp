#pragma once

#include <ktune/signature.hpp>
#include <ktune/value.hpp>
#include <string>
#include <vector>

#include "core/work/source/sources.hpp"

namespace ktune::detail {

/// A header as compilers get it, under the name that an #include spells.
struct UnitFile {
  std::string name;
  std::string text;
};
KTUNE_FIELDS(UnitFile, v.name, v.text)

/// What a compiler is given. Every include that ktune resolved is rewritten to a name of its own,
/// so that no compiler's search rules can lead to another file than the one that was hashed.
struct Unit {
  Language language = Language::cuda;
  std::string source;
  std::vector<UnitFile> headers;
  std::vector<std::string> include_folders;  ///< Absolute, searched after the headers.
};
KTUNE_FIELDS(Unit, v.language, v.source, v.headers, v.include_folders)

/// The sources as a unit that has no macros yet. The front end gives it those.
Unit render(const Sources& sources, Language language);

/// Writes the values of these macros into each "#pragma unroll" that names one, since compilers
/// differ on expanding macros there. A value of 0 drops the pragma.
void fill_in_unroll_factors(Unit& unit, const Values& macros,
                            const std::vector<std::string>& names);

/// Whether a header's name is one that ktune gave it, and not one that a computed include spells.
bool is_rewritten_name(std::string_view name);

/// The index in Sources::files behind a header's name in a Unit, or behind "" for the source.
std::uint32_t file_behind(const Sources& sources, const std::string& unit_name);

/// A compiler's log with the user's own paths.
std::string translate_log(const Sources& sources, std::string_view log);

}  // namespace ktune::detail
