#pragma once

#include <ktune/plugin.h>

#include <string>
#include <vector>

namespace ktune::plugin::opencl {

struct Compiled {
  std::string binary;
  std::string log;
  std::vector<ktune_resources> resources;  ///< For each of the request's entries.
};

Compiled compile(const ktune_compile_request& request);

std::string specialize(const ktune_specialize_request& request);

}  // namespace ktune::plugin::opencl
