#pragma once

// The plugin interface's descriptors, in the driver's terms.

#include <ktune/plugin.h>

#include "plugins/cuda/api.hpp"

namespace ktune::plugin::cuda {

/// These fail as KTUNE_ERROR_INVALID with the cause where they can tell it. The context is current.
CUresult encode_tensor_map(const Api& api, const ktune_tensor_map_info& info, void* map);
CUresult create_texture(const Api& api, CUdevice device, const ktune_texture_info& info,
                        CUtexObject* texture);

}  // namespace ktune::plugin::cuda
