#pragma once

#include <ktune/plugin.h>

#include "plugins/common/tools/workspace.hpp"

namespace ktune::plugin::host {

/// In force for CUDA and HIP sources. Compute capability 6.0 has all the atomics, and none of the
/// tensor cores, asynchronous copies and independent scheduling that the host lacks.
constexpr const char* gpu_predefines =
    "#define __CUDACC__ 1\n"
    "#define __CUDACC_RTC__ 1\n"
    "#define __CUDA_ARCH__ 600\n"
    "#define __KTUNE_HOST__ 1\n";

constexpr const char* hip_predefines =
    "#define __HIPCC__ 1\n"
    "#define __HIPCC_RTC__ 1\n"
    "#define __HIP_DEVICE_COMPILE__ 1\n";

constexpr bool is_gpu_language(std::uint32_t language) {
  return language == KTUNE_LANGUAGE_CUDA || language == KTUNE_LANGUAGE_HIP;
}

/// Whether `word` occurs in the source or its headers, or may in headers that ktune has not read.
bool may_mention(const ktune_compile_request& request, std::string_view word);

/// Writes the headers that the request's language needs to the workspace's "include" folder, and
/// returns the text to put before the source.
std::string write_prelude(const Workspace& workspace, const ktune_compile_request& request);

/// Adds what the front end must know of those headers, to read a CUDA or HIP source and to lower
/// it. `macros` are those of the options.
void describe_prelude(std::uint32_t language, const std::string& macros, Environment& described);

}  // namespace ktune::plugin::host
