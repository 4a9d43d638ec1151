#pragma once

#include <memory>

#include "cache/layer_info.hpp"
#include "compile/binary.hpp"

namespace ktune::detail {

/// Why a binary is wanted, which decides where it may come from.
enum class Purpose : std::uint8_t {
  launch,  ///< A stored binary for any of the device's targets will do.
  build,   ///< It must be for the best target that the compiler knows.
  trial,   ///< As for a build, but bundles will leave it out.
  check,   ///< As for a launch, and nothing is compiled.
};

/// A binary, and where it came from.
struct ObtainedBinary {
  std::shared_ptr<const Binary> binary;
  Digest key;
  const Target* target = nullptr;
  const LayerInfo* layer = nullptr;  ///< Null if it was compiled just now.
};

/// A binary is not stored, and may not or cannot be compiled.
class Miss : public CacheError {
 public:
  using CacheError::CacheError;
};

/// The compiler knows none of the targets.
class UnknownTarget : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace ktune::detail
