#pragma once

#include <ktune/plugin.h>

namespace ktune::plugin::gpu {

/// The table of a plugin made of the linked driver (driver.hpp) and compiler (compiler.hpp).
ktune_plugin make_table(const char* name, uint32_t native_language);

}  // namespace ktune::plugin::gpu
