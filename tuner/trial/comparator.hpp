#pragma once

#include <ktune/buffer.hpp>

#include "core/runtime/device/context.hpp"
#include "core/runtime/workers/toolchain.hpp"
#include "tuner/trial/compare.hpp"

namespace ktune::detail {

/// The kernel that compares arrays on a device.
struct ComparatorCode {
  std::string code;
  std::string symbol;
};

/// Empty if the target's compiler cannot make it. It is no source of the user's, and is not cached.
ComparatorCode compile_comparator(Toolchain& toolchain, const std::string& target);

/// Spares reading results back. It errs on one side only: whatever it doubts, the host decides.
class Comparator {
 public:
  Comparator(const Device& device, const ComparatorCode& code);

  /// Whether each element of `want` surely agrees with that of `got`, from `offset` bytes on.
  bool surely_agree(void* got, std::uint64_t offset, const Memory& want, Scalar scalar,
                    const Tolerance& tolerance);

 private:
  Module module_;
  ktune_function* function_;
  std::uint64_t threads_;
  Buffer<std::int32_t> differs_;
};

}  // namespace ktune::detail
