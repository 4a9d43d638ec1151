#pragma once

// Finding hiprtc, Clang and HIP's headers, without loading or running any of them.

#include "plugins/common/gpu/compiler.hpp"
#include "plugins/hip/target.hpp"

namespace ktune::plugin::hip {

inline constexpr const char* hiprtc_variable = "KTUNE_HIPRTC";

/// hiprtc's files. `library` is empty if it is not installed.
struct HiprtcFiles {
  /// Those at `path`, or if that is null or empty the best for the architecture.
  HiprtcFiles(const Architecture& architecture, const char* path);

  std::string identity() const;
  /// The one with HIP's headers, if there is any.
  Strings include_folders() const;

  std::string library;
  std::string comgr;  ///< The compiler proper, which hiprtc opens by name.
};

/// ROCm's own Clang, or else the one that the distribution built ROCm with.
gpu::SecondCompiler find_clang(const Architecture& architecture);

}  // namespace ktune::plugin::hip
