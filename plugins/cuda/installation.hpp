#pragma once

// Finding NVRTC, nvcc, CUPTI and the toolkit's headers, without loading or running any of them.

#include "plugins/common/gpu/compiler.hpp"
#include "plugins/common/tools/compiler.hpp"
#include "plugins/cuda/target.hpp"

namespace ktune::plugin::cuda {

inline constexpr const char* nvrtc_variable = "KTUNE_NVRTC";

/// NVRTC's files. `library` is empty if it is not installed.
struct NvrtcFiles {
  /// Those at `path`, or if that is null or empty the best for the architecture.
  NvrtcFiles(const Architecture& architecture, const char* path);

  std::string identity() const;
  /// Those of the most complete set of the toolkit's headers, of NVRTC's own release if possible.
  Strings include_folders() const;

  std::string library;
  std::string builtins;
};

/// The C++ compiler that nvcc preprocesses with.
std::optional<Compiler> find_host_compiler();

gpu::SecondCompiler find_nvcc(const Architecture& architecture);

/// One that the driver can serve, if possible. Fails if there is none.
std::string find_cupti();

}  // namespace ktune::plugin::cuda
