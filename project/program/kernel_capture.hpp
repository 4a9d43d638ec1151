#pragma once

#include "jit/services.hpp"
#include "project/program/facts.hpp"
#include "project/program/source_tree.hpp"
#include "project/program/watch.hpp"

namespace ktune::detail {

/// What the kernels of one program have in common.
struct CaptureContext {
  Services& services;
  const SourceTree& tree;
  const Interception& interception;
  const WatchedProgram& program;
  DeviceInfo device;
};

/// Finds the kernel's source, proves that by replaying the stored launch, works out what can be
/// tuned, and writes the capture. `result` has the kernel's share, and gets the rest. Throws an
/// Error that says what stood in the way.
ProgramFacts capture_kernel(const CaptureContext& context, const WatchedKernel& kernel,
                            ProgramKernel& result);

}  // namespace ktune::detail
