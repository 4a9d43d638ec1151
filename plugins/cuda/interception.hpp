#pragma once

#include <ktune/plugin.h>

namespace ktune::plugin::cuda {

/// Has the driver load the library that is made of intercept/.
ktune_error* describe_interception(void* user,
                                   void (*receive)(void* user, const ktune_interception* how));

}  // namespace ktune::plugin::cuda
