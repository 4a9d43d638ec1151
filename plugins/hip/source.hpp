#pragma once

// What hiprtc and Clang are given alike.

#include "plugins/common/gpu/headers.hpp"

namespace ktune::plugin::hip {

/// The preludes, and CUDA's headers in HIP's terms.
Headers own_headers();

/// The line that includes what comes before a source in that language.
std::string prelude_for(uint32_t language);

/// The whole text to compile. `runtime` declares HIP's language, where that is not built in.
std::string source_for(const ktune_compile_request& request, std::string_view runtime);

/// The user's options, and those that the request calls for.
Strings options_for(const ktune_compile_request& request);

}  // namespace ktune::plugin::hip
