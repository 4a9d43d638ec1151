#pragma once

// What the driver and its modules tell of a kernel.

#include <mutex>

#include "plugins/common/intercept/ledger.hpp"
#include "plugins/cuda/intercept/api.hpp"

namespace ktune::plugin::cuda {

/// A launch takes a CUkernel too.
CUfunction function_of(const InterceptedDriver& driver, CUfunction launched);

/// To be called from within the kernel's launch.
intercept::Kernel describe_kernel(const InterceptedDriver& driver, CUfunction function,
                                  const std::string& symbol);

/// The symbols of the modules that the process has loaded. Thread-safe.
class Modules {
 public:
  void add(std::string_view cubin);
  /// Gives the launch its module's variables, and the size of its code.
  void describe(const InterceptedDriver& driver, CUfunction function, const std::string& symbol,
                intercept::Launch& launch);

 private:
  struct Module {
    std::map<std::string, std::uint64_t> code_bytes;  ///< By function.
    std::vector<std::string> variables;
  };

  std::mutex mutex_;
  std::vector<Module> modules_;
};

}  // namespace ktune::plugin::cuda
