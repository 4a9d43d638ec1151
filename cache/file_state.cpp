#include "cache/file_state.hpp"

#include <sys/stat.h>

#include <thread>

#include "cache/usage.hpp"

namespace ktune::detail {

bool FileState::is_fresh() const {
  constexpr std::int64_t longest_tick_ns = 20'000'000;
  return std::abs(now() * 1000 - changed_ns) < longest_tick_ns;
}

FileState state_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return {{status.st_dev, status.st_ino},
          status.st_size,
          status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec};
}

void await_rest(const fs::path& path) {
  constexpr std::int64_t rest_ns = 200'000'000;
  constexpr int most_rounds = 1200;
  for (int round = 0;
       round < most_rounds && std::abs(now() * 1000 - state_of(path).changed_ns) < rest_ns; ++round)
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

}  // namespace ktune::detail
