#pragma once

#include "plugins/common/gpu/compiler.hpp"

namespace ktune::plugin::cuda {

Environment describe_nvrtc(const ktune_compile_request& request);
gpu::Compiled compile_with_nvrtc(const ktune_compile_request& request);
void precompile_with_nvrtc(const ktune_compile_request& request);

Environment describe_nvcc(const ktune_compile_request& request);
gpu::Compiled compile_with_nvcc(const ktune_compile_request& request);

/// Whether the options have one with either of these names.
bool has_option(const Strings& options, std::string_view short_name, std::string_view long_name);

/// The user's options, and those that the request calls for, as both compilers spell them.
Strings common_options(const ktune_compile_request& request);

}  // namespace ktune::plugin::cuda
