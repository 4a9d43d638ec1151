#pragma once

#include "plugins/common/gpu/locate.hpp"

namespace ktune::plugin::hip {

inline gpu::Toolkit rocm() {
  return {{"ROCM_PATH"},
          {KTUNE_ROCM_ROOT, "/opt/rocm"},
          {"_rocm_sdk_core", "_rocm_sdk_devel", "torch"}};
}

}  // namespace ktune::plugin::hip
