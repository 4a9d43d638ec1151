#pragma once

#include <string>
#include <vector>

#include "core/work/manifest/toml_reader.hpp"

namespace ktune::detail {

/// Reads what a manifest gives one argument or variable. A structure or a list adds an entry for
/// each of its parts, such as "p.rows" or "p.planes[2]".
void read_argument(const TomlReader& reader, const std::string& name, const toml::node& node,
                   std::vector<ArgumentOptions>& entries);

/// The same where only a value or a buffer's keys can stand.
ArgumentOptions read_plain_argument(const TomlReader& reader, const std::string& name,
                                    const toml::node& node);

}  // namespace ktune::detail
