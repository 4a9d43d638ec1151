#pragma once

#include "plugins/common/gpu/headers.hpp"

namespace ktune::plugin::cuda {

/// The line that includes what comes before a source in that language.
std::string prelude_for(uint32_t language);

/// The preludes, and HIP's headers in CUDA's terms.
Headers own_headers();

/// The same, and what NVRTC needs in place of the system's headers, given the toolkit's folders.
Headers headers_for_nvrtc(const Strings& folders);

}  // namespace ktune::plugin::cuda
