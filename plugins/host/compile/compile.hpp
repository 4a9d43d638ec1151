#pragma once

#include <ktune/plugin.h>

#include <string>
#include <vector>

#include "plugins/common/tools/workspace.hpp"
#include "plugins/host/binary.hpp"

namespace ktune::plugin::host {

struct Compiled {
  std::string binary;
  std::string log;
  std::vector<KernelFacts> kernels;  ///< One for each of the request's entries.
  std::vector<std::string> system_files;
};

/// KTUNE_CXX, else c++, g++ or clang++ on PATH.
std::optional<Compiler> find_compiler();

Environment describe_environment(const ktune_compile_request& request);

/// Compiles and links in the current folder, and leaves nothing behind there.
Compiled compile(const ktune_compile_request& request);

}  // namespace ktune::plugin::host
