#pragma once

// Turning CUDA and HIP into plain C++, for a plugin with KTUNE_PLUGIN_TAKES_LOWERED.

#include "core/work/source/inspection.hpp"

namespace ktune::detail {

struct LowerRequest {
  Unit unit;  ///< With its macros.
  CompilerEnvironment environment;
  std::vector<std::string> kernels;  ///< As ktune_entry.name.
};
KTUNE_FIELDS(LowerRequest, v.unit, v.environment, v.kernels)

/// As in a ktune_entry.
struct LoweredKernel {
  std::string obstacle;
  bool waits = true;
  std::uint32_t max_threads = 0;
};
KTUNE_FIELDS(LoweredKernel, v.obstacle, v.waits, v.max_threads)

/// As in a ktune_compile_request.
struct Lowering {
  std::string source;
  std::string loops;
  std::vector<LoweredKernel> kernels;
  /// Why no binary may be made of it. The real compiler is still asked, as it says best what is
  /// wrong.
  std::string failure;
};
KTUNE_FIELDS(Lowering, v.source, v.loops, v.kernels, v.failure)

}  // namespace ktune::detail
