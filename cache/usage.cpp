#include "cache/usage.hpp"

#include <algorithm>
#include <chrono>

namespace ktune::detail {

std::int64_t now() {
  using namespace std::chrono;
  return duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
}

void UsageBatch::add(const UsageBatch& other) {
  for (const auto& [id, use] : other.by_id) {
    Use& own = by_id.try_emplace(id, Use{0, 0, true}).first->second;
    own = {std::max(own.last_used, use.last_used), own.hits + use.hits, own.trial && use.trial};
  }
  loaded.insert(other.loaded.begin(), other.loaded.end());
  hits += other.hits;
  misses += other.misses;
  saved_seconds += other.saved_seconds;
}

}  // namespace ktune::detail
