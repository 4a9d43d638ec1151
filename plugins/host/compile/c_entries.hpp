#pragma once

#include <ktune/plugin.h>

#include <string>
#include <vector>

namespace ktune::plugin::host {

/// C has no templates to call a function with, so this writes an entry for each. It is to follow
/// the source after preprocessing, where no macro can reach it.
std::string c_entries(const std::vector<ktune_entry>& functions);

}  // namespace ktune::plugin::host
