#include "core/base/log.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace ktune::detail {
namespace {

constexpr std::array<std::string_view, 5> level_names{"off", "error", "warning", "info", "debug"};

std::optional<Level> parse_level(std::string_view text) {
  const std::string name = lower_case(text);
  if (name == "warn") return Level::warning;
  const auto* found = std::ranges::find(level_names, name);
  if (found == level_names.end()) return std::nullopt;
  return static_cast<Level>(found - level_names.begin());
}

// One write for each line, so that lines from many threads and processes do not mix.
void emit(int file, std::string_view line) {
  [[maybe_unused]] const ssize_t written = write(file, line.data(), line.size());
}

/// Trivially destructible, for messages are still written while the process exits.
struct Sinks {
  Level console = Level::warning;
  Level file_level = Level::off;
  int file = -1;

  Sinks() {
    const std::string wanted = environment("KTUNE_LOG");
    if (const auto level = parse_level(wanted)) {
      console = *level;
    } else if (!wanted.empty()) {
      emit(STDERR_FILENO, fmt::format("ktune: warning: KTUNE_LOG={} is none of off, error, "
                                      "warning, info and debug\n",
                                      wanted));
    }

    std::string path = environment("KTUNE_LOG_FILE");
    if (path.empty()) return;
    const std::size_t colon = path.find(':');
    const auto level =
        colon == std::string::npos ? std::nullopt : parse_level(path.substr(0, colon));
    if (level) path.erase(0, colon + 1);
    file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file >= 0) {
      file_level = level.value_or(Level::debug);
    } else {
      emit(STDERR_FILENO, fmt::format("ktune: warning: cannot write KTUNE_LOG_FILE {}: {}\n", path,
                                      system_reason()));
    }
  }
};

const Sinks& sinks() {
  static const Sinks instance;
  return instance;
}

}  // namespace

bool logs(Level level) { return level <= sinks().console || level <= sinks().file_level; }

void log(Level level, std::string_view message) {
  const std::string_view name = level_names[static_cast<std::size_t>(level)];
  if (level <= sinks().console) emit(STDERR_FILENO, fmt::format("ktune: {}: {}\n", name, message));
  if (level <= sinks().file_level) {
    emit(sinks().file, fmt::format("ktune[{}]: {}: {}\n", getpid(), name, message));
  }
}

}  // namespace ktune::detail
