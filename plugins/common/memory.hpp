#pragma once

#include <cstdint>

namespace ktune::plugin {

/// The bytes that the system could give without swapping.
std::uint64_t available_host_memory();

}  // namespace ktune::plugin
