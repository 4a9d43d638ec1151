#pragma once

// Taking text out of sources that leave this machine. Names and digests stay, and so do the keys.

#include <functional>
#include <set>

#include "core/work/source/sources.hpp"

namespace ktune::detail {

/// Whether a macro can be among a configuration's. A key tells if the sources redefine such a one.
using IsTuned = std::function<bool(const std::string&)>;

void drop_text(SourceFile& file, const IsTuned& is_tuned);
/// Puts an #error in the header's place. Those of `telling_words` that it had stay in it, since
/// they decide the target.
void leave_out(SourceFile& file, const IsTuned& is_tuned,
               const std::vector<std::string>& telling_words);
/// Shortens each absolute #include that ktune resolved, and so will rewrite, to the file's name.
void drop_include_folders(SourceFile& file);

/// The words on which it may depend which headers are read. `values` has the text of each macro
/// that is given from outside.
std::set<std::string> words_deciding_includes(const Sources& sources,
                                              std::map<std::string, std::string> values);

}  // namespace ktune::detail
