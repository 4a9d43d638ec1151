#pragma once

// How a worker reaches the front end, which is a shared object of its own.

#include <string>
#include <string_view>

namespace ktune::detail {

inline constexpr const char* frontend_file = "ktune-frontend.so";
inline constexpr const char* frontend_symbol = "ktune_inspect";

/// Takes an encoded InspectRequest. Returns 0 with an encoded Inspection in `reply`, or a
/// KTUNE_ERROR_* with a message.
using InspectFunction = int(std::string_view request, const char* scratch, std::string& reply);

}  // namespace ktune::detail
