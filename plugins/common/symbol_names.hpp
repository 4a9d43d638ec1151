#pragma once

// From a binary's symbols to what the source calls them.

#include <string>
#include <string_view>

namespace ktune::plugin {

/// No two printers of template arguments agree on blanks.
std::string without_blanks(std::string_view name);

/// Without blanks, and without what a source cannot write: unnamed namespaces, NVIDIA's for static
/// variables, and functions' parameters. It takes a symbol or a name.
std::string variable_name(const std::string& symbol);

/// "ns::blur<float, 3>", which names the kernel at the end of its source.
std::string kernel_name(const std::string& symbol);

}  // namespace ktune::plugin
