#include "base/log.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <ktune/error.hpp>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "base/files.hpp"
#include "base/size_limit.hpp"
#include "base/text.hpp"

namespace ktune {
namespace detail {
namespace {

constexpr std::array<std::string_view, 5> level_names{"off", "error", "warning", "info", "debug"};

// One write for each line, so that lines from many threads and processes do not mix.
void emit(int file, std::string_view line) {
  const SizeLimitGuard limited;
  [[maybe_unused]] const ssize_t written = write(file, line.data(), line.size());
}

Level level_in(std::string_view variable, std::string_view text, Level otherwise) {
  const std::string name = lower_case(text);
  if (name == "warn") return Level::warning;
  const auto* found = std::ranges::find(level_names, name);
  if (found != level_names.end()) return static_cast<Level>(found - level_names.begin());
  emit(STDERR_FILENO,
       fmt::format("ktune: warning: {}={} is none of off, error, warning, info and debug\n",
                   variable, text));
  return otherwise;
}

Descriptor open_log(const std::string& path) {
  return Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
}

struct Sinks {
  std::atomic<Level> console = Level::warning;
  std::atomic<Level> file_level = Level::off;
  std::atomic<Level> callback_level = Level::off;
  std::shared_mutex mutex;  ///< Guards the next two.
  Descriptor file;
  LogCallback callback;

  Sinks() {
    if (const std::string wanted = environment("KTUNE_LOG"); !wanted.empty())
      console = level_in("KTUNE_LOG", wanted, console);

    std::string path = environment("KTUNE_LOG_FILE");
    if (path.empty()) return;
    Level level = Level::debug;
    if (const std::size_t colon = path.find(':');
        colon != std::string::npos && is_identifier(path.substr(0, colon))) {
      level = level_in("KTUNE_LOG_FILE", path.substr(0, colon), level);
      path.erase(0, colon + 1);
    }
    file = open_log(path);
    if (file) {
      file_level = level;
    } else {
      emit(STDERR_FILENO, fmt::format("ktune: warning: cannot write KTUNE_LOG_FILE {}: {}\n", path,
                                      system_reason()));
    }
  }
};

/// Never destroyed, for messages are still written while the process exits.
Sinks& sinks() {
  static Sinks& instance = []() -> Sinks& {
    static Sinks& made = *new Sinks;
    // A child has none of the threads that may have been writing.
    pthread_atfork(nullptr, nullptr, [] { new (&made.mutex) std::shared_mutex; });
    return made;
  }();
  return instance;
}

}  // namespace

bool logs(Level level) {
  const Sinks& to = sinks();
  return level <= to.console || level <= to.file_level || level <= to.callback_level;
}

void log(Level level, std::string_view message) {
  Sinks& to = sinks();
  const std::string_view name = to_string(level);
  if (level <= to.console) emit(STDERR_FILENO, fmt::format("ktune: {}: {}\n", name, message));
  if (level > to.file_level && level > to.callback_level) return;
  const std::shared_lock lock(to.mutex);
  if (level <= to.file_level)
    emit(to.file.get(), fmt::format("ktune[{}]: {}: {}\n", getpid(), name, message));
  try {
    if (level <= to.callback_level) to.callback(level, message);
  } catch (...) {  // NOLINT(bugprone-empty-catch): a message must not fail the work it tells of.
  }
}

}  // namespace detail

std::string_view to_string(LogLevel level) {
  return detail::level_names.at(static_cast<std::size_t>(level));
}

void log_to_console(LogLevel level) { detail::sinks().console = level; }

void log_to_file(const std::filesystem::path& path, LogLevel level) {
  detail::Sinks& to = detail::sinks();
  detail::Descriptor file = path.empty() ? detail::Descriptor() : detail::open_log(path);
  if (!file && !path.empty())
    throw Error(
        fmt::format("cannot write the log file {}: {}", path.string(), detail::system_reason()));
  const std::scoped_lock lock(to.mutex);
  to.file = std::move(file);
  to.file_level = to.file ? level : LogLevel::off;
}

void log_to_callback(LogCallback callback, LogLevel level) {
  detail::Sinks& to = detail::sinks();
  const std::scoped_lock lock(to.mutex);
  to.callback_level = callback ? level : LogLevel::off;
  to.callback.swap(callback);
}

}  // namespace ktune
