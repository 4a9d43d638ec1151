#pragma once

#include <string>
#include <string_view>

namespace ktune::detail::formats {

/// A cell for the text, with an apostrophe in front where a spreadsheet would otherwise run it as a
/// formula or take it for something else, and in quotes where it needs them.
std::string cell_for_text(std::string_view text);

}  // namespace ktune::detail::formats
