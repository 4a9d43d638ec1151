#pragma once

#include <cstdint>
#include <string_view>

namespace ktune::detail {

enum class Level : std::uint8_t { off, error, warning, info, debug };

/// Whether the console or the file wants this level. Ask before building a costly message.
bool logs(Level level);
/// Writes a line to stderr and to the log file, as KTUNE_LOG and KTUNE_LOG_FILE allow.
void log(Level level, std::string_view message);

}  // namespace ktune::detail
