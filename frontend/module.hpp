#pragma once

// How a worker reaches the front end, which is a shared object of its own.

#include <cstdint>
#include <string>
#include <string_view>

namespace ktune::detail {

inline constexpr const char* frontend_file = "ktune-frontend.so";
inline constexpr const char* frontend_symbol = "ktune_frontend";

enum class FrontendTask : std::uint8_t {
  inspect,  ///< From an InspectRequest to an Inspection.
  lower,    ///< From a LowerRequest to a Lowering.
};

/// Takes an encoded request. Returns 0 with the encoded result in `reply`, or a KTUNE_ERROR_* with
/// a message.
using FrontendFunction = int(FrontendTask task, std::string_view request, const char* scratch,
                             std::string& reply);

}  // namespace ktune::detail
