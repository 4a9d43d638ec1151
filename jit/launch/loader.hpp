#pragma once

#include <map>
#include <mutex>

#include "core/work/arguments/flat_parameters.hpp"
#include "jit/launch/expectation.hpp"
#include "jit/launch/modules.hpp"

namespace ktune::detail {

/// What is worked out once for a build's launches.
struct LoadedKernel {
  const Variables::Uses* variables = nullptr;
  // For each parameter:
  std::vector<UsualArgument> usual;
  std::vector<Expectation> expectations;

  std::vector<ArgumentPlace> fields;  ///< Those of its structures.
  std::shared_ptr<void> hold;         ///< On its binary in the cache.
};

/// Loads one function's builds into its source's modules. Thread-safe.
class Loader {
 public:
  Loader(const DeviceState& device, ModuleFamily& modules, Store& store)
      : device_(device), modules_(modules), store_(store) {
    store_.keep_up();
  }

  void load(const Definition& definition, Build& build);
  const LoadedKernel& operator[](const Build& build) const;

 private:
  const DeviceState& device_;
  ModuleFamily& modules_;
  Store& store_;
  mutable std::mutex mutex_;
  std::map<const CompiledKernel*, LoadedKernel> kernels_;
};

}  // namespace ktune::detail
