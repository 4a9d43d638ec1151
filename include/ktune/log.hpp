#pragma once

// Where ktune's messages go. Each place has its own level. The settings are the process's, may be
// changed at any time from any thread, and override KTUNE_LOG and KTUNE_LOG_FILE.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <ktune/export.hpp>
#include <string_view>

namespace ktune {

/// Each includes those before it.
enum class LogLevel : std::uint8_t { off, error, warning, info, debug };

KTUNE_API std::string_view to_string(LogLevel level);

/// What goes to stderr. The default is `warning`.
KTUNE_API void log_to_console(LogLevel level);
/// Appends to this file instead of any earlier one, or with an empty path to none. Throws Error if
/// it cannot be opened.
KTUNE_API void log_to_file(const std::filesystem::path& path, LogLevel level = LogLevel::debug);

/// Called on whichever thread has the message, possibly on several at once. It must not call
/// ktune. What it throws is dropped.
using LogCallback = std::function<void(LogLevel level, std::string_view message)>;
/// Replaces any earlier callback, and waits until no call of that one is under way. An empty
/// callback removes it.
KTUNE_API void log_to_callback(LogCallback callback, LogLevel level = LogLevel::info);

}  // namespace ktune
