#pragma once

#include <ktune/plugin.h>

#include <optional>
#include <string>
#include <string_view>

namespace ktune::plugin::cuda {

/// What a cubin says that a kernel needs, or nothing if `symbol` is not one of its kernels.
/// `architecture` is 90 for sm_90.
std::optional<ktune_resources> cubin_resources(std::string_view cubin, const std::string& symbol,
                                               int architecture);

/// The same for PTX, which leaves everything to the driver.
std::optional<ktune_resources> ptx_resources(std::string_view ptx, const std::string& symbol);

}  // namespace ktune::plugin::cuda
