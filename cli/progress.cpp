#include "cli/progress.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace ktune::cli {

ProgressCallback ProgressBar::callback() {
  const char* terminal = std::getenv("TERM");
  if (isatty(STDERR_FILENO) == 0 || (terminal != nullptr && std::string_view(terminal) == "dumb"))
    return {};
  return [this](const Progress& progress) { draw(progress); };
}

void ProgressBar::draw(const Progress& progress) {
  constexpr std::size_t bar_width = 16;
  winsize window{};
  const std::size_t columns =
      ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
  const std::size_t filled = bar_width * progress.done / std::max<std::size_t>(progress.total, 1);
  const auto seconds = static_cast<std::int64_t>(progress.left.value_or(Seconds()).count());
  const std::string left =
      progress.left ? fmt::format(" {}:{:02} left,", seconds / 60, seconds % 60) : "";
  const std::string line = fmt::format("[{:<{}}] {}/{}{} {}", std::string(filled, '#'), bar_width,
                                       progress.done, progress.total, left, progress.label);
  // The cursor goes back to the start, so that a warning overwrites the bar and not the reverse.
  fmt::print(stderr, "{:.{}}\033[K\r", line, columns - 1);
  visible_ = true;
}

void ProgressBar::wipe() {
  if (std::exchange(visible_, false)) std::fputs("\033[K", stderr);
}

}  // namespace ktune::cli
