#pragma once

#include <string_view>
#include <vector>

#include "plugins/common/gpu/compiler.hpp"

namespace ktune::plugin::hip {

/// The request's entries in an AMDGPU code object, whose source ended with gpu::entry_pointers.
std::vector<gpu::CompiledEntry> entries_in(std::string_view code,
                                           const ktune_compile_request& request);

}  // namespace ktune::plugin::hip
