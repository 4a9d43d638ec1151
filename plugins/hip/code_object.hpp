#pragma once

#include <ktune/plugin.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "plugins/common/gpu/compiler.hpp"
#include "plugins/common/gpu/elf.hpp"

namespace ktune::plugin::hip {

/// A view of an AMDGPU code object.
class CodeObject {
 public:
  explicit CodeObject(std::string_view bytes);

  /// The kernel whose address the variable called `pointer` holds, if it is one.
  std::optional<gpu::CompiledEntry> kernel_behind(std::string_view pointer) const;

 private:
  gpu::Elf elf_;
  std::map<std::string, ktune_resources, std::less<>> kernels_;
};

}  // namespace ktune::plugin::hip
