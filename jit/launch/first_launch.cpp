#include "jit/launch/first_launch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>
#include <utility>

#include "base/log.hpp"
#include "tuner/record/sizes.hpp"
#include "tuner/record/valid_records.hpp"

namespace ktune::detail {

void FirstLaunch::warn_once(const std::string& why) {
  if (std::exchange(warned_, true)) return;
  log(Level::warning, fmt::format("{} is launched without being tuned first: {}", label_, why));
}

bool FirstLaunch::consider(const Size& size, const std::string& obstacle,
                           const std::function<void(const TuneOptions&)>& tune) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return false;
  const auto is_near = [&](const Size& other) {
    return other.range.dimensions == size.range.dimensions &&
           std::ranges::max(log_ratios(size, other)) < std::numbers::ln2 + 1e-12;
  };
  if (size.range.total() == 0 || std::ranges::any_of(settled_, is_near)) return true;

  for (const Record& record : records_(size.range.dimensions).records) {
    const bool serves =
        record.checks.empty() ? to_string(record.size) == to_string(size) : is_near(record.size);
    if (record.model != model_ || !serves) continue;
    if (!record.checks.empty()) settled_.push_back(record.size);
    // Another process may have made it since this one last looked.
    store_.note_new_records();
    return true;
  }
  if (!obstacle.empty()) {
    warn_once(obstacle);
    return false;
  }
  settled_.push_back(size);
  try {
    tune({.time = std::max(time_, Seconds(1e-3))});
  } catch (const Error& error) {
    warn_once(error.what());
  }
  return true;
}

}  // namespace ktune::detail
