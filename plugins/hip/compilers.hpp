#pragma once

#include "plugins/common/gpu/compiler.hpp"

namespace ktune::plugin::hip {

Environment describe_hiprtc(const ktune_compile_request& request);
gpu::Compiled compile_with_hiprtc(const ktune_compile_request& request);

Environment describe_clang(const ktune_compile_request& request);
gpu::Compiled compile_with_clang(const ktune_compile_request& request);

}  // namespace ktune::plugin::hip
