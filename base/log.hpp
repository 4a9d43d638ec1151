#pragma once

#include <ktune/log.hpp>
#include <string_view>

namespace ktune::detail {

using Level = LogLevel;

/// Whether anything wants this level. Ask before building a costly message.
bool logs(Level level);
/// Gives a line to stderr, the log file and the callback, as their levels allow.
void log(Level level, std::string_view message);

}  // namespace ktune::detail
