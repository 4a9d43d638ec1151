#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/system/elf.hpp"
#include "plugins/common/gpu/compiler.hpp"
#include "plugins/cuda/target.hpp"

namespace ktune::plugin::cuda {

/// A view of what a compiler made: a cubin, or PTX, which leaves all but names to the driver.
class Output {
 public:
  Output(std::string_view bytes, const Architecture& architecture);

  /// What it says of a kernel, or nothing if `symbol` is not one of its kernels.
  std::optional<gpu::CompiledEntry> kernel(const std::string& symbol) const;

 private:
  std::string_view bytes_;
  int architecture_;
  std::optional<Elf> cubin_;
  std::vector<Elf::Symbol> symbols_;
};

/// Fails with a compiler's log, as what would let another target succeed if anything would.
[[noreturn]] void fail_with(const std::string& log, const Architecture& architecture);

}  // namespace ktune::plugin::cuda
