#pragma once

#include <ktune/plugin.h>

#include <string>
#include <vector>

#include "plugins/host/binary.hpp"

namespace ktune::plugin::host {

struct Compiled {
  std::string binary;
  std::string log;
  std::vector<KernelFacts> kernels;  ///< One for each of the request's entries.
  std::vector<std::string> system_files;
};

/// Compiles and links in the current folder, and leaves nothing behind there.
Compiled compile(const ktune_compile_request& request);

}  // namespace ktune::plugin::host
