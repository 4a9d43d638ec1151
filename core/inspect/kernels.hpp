#pragma once

#include "core/inspect/declarations.hpp"
#include "core/inspect/parameters.hpp"

namespace ktune::detail::inspect {

struct FoundKernel {
  std::string name;
  Function function;
  bool is_overloaded = false;
};

/// Asks for the request's instances ahead of the first parse, which saves one.
void ask_for_instances(const InspectRequest& request, Probes& probes);

/// The kernels that are defined, then the instances that the request asks for.
std::vector<FoundKernel> find_kernels(const InspectRequest& request, const Unit& unit,
                                      const Declarations& declarations, Probes& probes);

}  // namespace ktune::detail::inspect
