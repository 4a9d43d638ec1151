#pragma once

#include <ktune/value.hpp>
#include <string>
#include <vector>

#include "core/inspect/inspector.hpp"
#include "core/source/sources.hpp"

namespace ktune::detail {

/// What a compiler is given. Every include that ktune resolved is rewritten to a name of its own,
/// so that no compiler's search rules can lead to another file than the one that was hashed.
struct Unit {
  std::string source;
  std::vector<UnitFile> headers;
};

/// `guarded` names macros whose #define or #undef becomes an #error.
Unit render(const Sources& sources, const Values& macros, const std::vector<std::string>& guarded);

/// Writes the values of these macros into each "#pragma unroll" that names one, since compilers
/// differ on expanding macros there. A value of 0 drops the pragma.
void fill_in_unroll_factors(Unit& unit, const Values& macros,
                            const std::vector<std::string>& names);

/// The index in Sources::files behind a header's name in a Unit, or behind "" for the source.
std::uint32_t file_behind(const Sources& sources, const std::string& unit_name);

/// A compiler's log with the user's own paths.
std::string translate_log(const Sources& sources, std::string_view log);

}  // namespace ktune::detail
