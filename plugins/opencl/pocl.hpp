#pragma once

#include <optional>
#include <string>

#include "plugins/common/library.hpp"
#include "plugins/opencl/binary.hpp"
#include "plugins/opencl/device.hpp"

/// PoCL's CPU devices compile a shared object for each kernel and block, and load it from a cache
/// folder into which they unpack every binary.
namespace ktune::plugin::opencl::pocl {

/// PoCL has no devices if it cannot write to that folder. In that case only, this names one under
/// the temporary folder for as long as it lives, which must cover PoCL's start.
class WritableCache {
 public:
  WritableCache();

 private:
  std::optional<ScopedVariable> redirection_;
};

/// `binary.code` with the shared objects for all of `binary.blocks`. Only for a worker process.
std::string specialized_code(cl_context context, const Device& device, const Binary& binary);

}  // namespace ktune::plugin::opencl::pocl
