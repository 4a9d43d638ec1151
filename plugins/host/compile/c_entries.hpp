#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ktune::plugin::host {

/// C text that exports a __ktune::Entry for each function in `names`, to follow the preprocessed
/// source. C cannot deduce a parameter's type, so that is read from the function's definition.
/// If there is none, the text does not compile.
std::string c_entries(std::string_view preprocessed, const std::vector<std::string>& names);

}  // namespace ktune::plugin::host
