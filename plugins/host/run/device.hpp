#pragma once

#include <ktune/plugin.h>

#include <cstdint>

namespace ktune::plugin::host {

constexpr std::int64_t max_grid_blocks[3] = {2147483647, 65535, 65535};

/// How many cores the calling thread's affinity mask allows.
unsigned usable_cores();

/// Describes the one device.
void describe_device(void* user, void (*receive)(void* user, const ktune_device_info* info));

/// Memory to be released with std::free. Fails as KTUNE_ERROR_OUT_OF_MEMORY beyond physical memory,
/// which an overcommitting kernel would grant.
void* allocate_memory(std::size_t size);

}  // namespace ktune::plugin::host
