#pragma once

#include <ktune/value.hpp>
#include <map>
#include <span>
#include <vector>

#include "base/files.hpp"

namespace ktune::detail {

/// What decides the device code of one file. Paths are absolute.
struct BuildFlags {
  std::vector<fs::path> include;
  std::vector<fs::path> first_headers;  ///< Included ahead of the source.
  Values defines;
  std::vector<std::string> options;

  friend bool operator==(const BuildFlags&, const BuildFlags&) = default;
};

/// The flags of each file in the first compile_commands.json that is in one of these folders, or in
/// `build` below it. `code_options` are as in a ktune_interception. Throws an InputError if it
/// cannot be read.
std::multimap<fs::path, BuildFlags> read_compile_commands(
    std::span<const fs::path> folders, std::span<const std::string> code_options);

/// Whether it has the headers that a compiler of kernels brings along, which are no project's own.
bool is_toolkit_folder(const fs::path& folder);

}  // namespace ktune::detail
