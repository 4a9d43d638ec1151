#pragma once

#include <vector>

#include "plugins/common/variable_symbols.hpp"
#include "plugins/host/binary.hpp"
#include "plugins/host/kernel/abi.cuh"
#include "plugins/host/run/shared_object.hpp"

namespace ktune::plugin::host {

struct Function {
  const __ktune::Entry* entry;
  KernelFacts facts;
  bool has_used_pool = false;  ///< Touched only during a launch's turn.
};

/// A loaded binary.
class Module {
 public:
  /// Fails if the binary is for a target that this processor cannot run.
  explicit Module(const Binary& binary);

  /// These fail as KTUNE_ERROR_INVALID if there is no such thing.
  Function& function(std::string_view symbol);
  __ktune::Variable variable(std::string_view name) const;

 private:
  SharedObject object_;
  std::vector<Function> functions_;
  /// For the variables that the module's own table leaves out, such as a template's instances.
  std::vector<VariableSymbol> writable_;
};

}  // namespace ktune::plugin::host
