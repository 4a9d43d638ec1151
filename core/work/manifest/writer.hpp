#pragma once

// Writing the parts of a manifest.

#include <ktune/kernel.hpp>
#include <string>

namespace ktune::detail {

std::string toml_string(const std::string& text);
std::string toml_key(const std::string& name);
/// "{ n = 1024, TYPE = \"float\" }"
std::string toml_table(const Values& values);

/// A kernel's table, with the keys that ktune can infer of a program.
std::string kernel_table(const std::string& name, const std::string& entry,
                         const std::vector<std::string>& sources, const KernelOptions& options);

}  // namespace ktune::detail
