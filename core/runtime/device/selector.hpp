#pragma once

// The grammar of KTUNE_DEVICE, --device and Device::select.

#include <functional>
#include <ktune/device.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace ktune::detail {

/// One of a selection's fallbacks: which devices will do, and which of them comes first.
struct DeviceChoice {
  enum class Rule : std::uint8_t { fastest, best, position, local_rank, round_robin };

  std::string backend;  ///< Empty for any.
  std::vector<std::function<bool(const DeviceInfo&)>> filters;
  Rule rule = Rule::fastest;
  std::size_t position = 0;

  bool accepts(const DeviceInfo& device) const;
};

/// The fallbacks, in order. Throws an InputError that names the wrong term.
std::vector<DeviceChoice> parse_selection(std::string_view text);

/// What to append where a selection matches nothing: ` (did you mean "host"?)`, or else nothing.
std::string suggest_term(std::string_view text);

/// What other libraries' variables ask for, and in `origin` how they are set. Empty if none is.
std::vector<DeviceChoice> inherited_selection(std::string& origin);

/// This process's number among those that its launcher started on this machine, or else 0.
std::size_t local_rank();

}  // namespace ktune::detail
