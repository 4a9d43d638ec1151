#include "jit/step/workspaces.hpp"

#include <algorithm>
#include <mutex>

#include "base/access.hpp"
#include "core/runtime/device/context.hpp"

namespace ktune::detail {

void* Workspaces::get(std::size_t ordinal, std::uint64_t bytes) {
  while (pieces_.size() <= ordinal) pieces_.emplace_back(device_, 0);
  Memory& piece = pieces_[ordinal];
  if (piece.size() < bytes) {
    if (keeps_all_) outgrown_.push_back(std::move(piece));
    piece = Memory(device_, 0);  // The old one goes first, since there may not be room for both.
    piece = Memory(device_, bytes);
  }
  return piece.native();
}

std::shared_ptr<Workspaces> WorkspacePool::take(void* stream) {
  constexpr std::size_t most_streams = 16;
  DeviceState& state = *Access::state(device_);
  const ktune_plugin& plugin = state.plugin();
  std::array<std::uint64_t, 3> key{reinterpret_cast<std::uintptr_t>(stream)};
  if (plugin.identify_stream != nullptr) {
    plugin.identify_stream(state.context(), stream, &key[1], &key[2]);
  } else if (plugin.is_capturing != nullptr) {
    key[2] = plugin.is_capturing(state.context(), stream) != 0 ? 1 : 0;
  }

  std::list<Entry> dropped;
  const std::scoped_lock lock(mutex_);
  auto entry = std::ranges::find_if(
      entries_, [&](const Entry& each) { return each.key == key && !each.is_taken; });
  if (entry == entries_.end()) {
    // Releasing memory would spoil a capture.
    std::size_t idle = 0;
    for (auto next = entries_.begin(); key[2] == 0 && next != entries_.end();) {
      const auto each = next++;
      if (each->key[2] == 0 && !each->is_taken && ++idle >= most_streams)
        dropped.splice(dropped.end(), entries_, each);
    }
    entry = entries_.insert(entries_.end(), Entry{key, Workspaces(device_, key[2] != 0)});
  }
  entries_.splice(entries_.begin(), entries_, entry);
  entry->is_taken = true;
  return {&entry->workspaces, [this, entry](Workspaces*) {
            const std::scoped_lock giving_back(mutex_);
            entry->is_taken = false;
          }};
}

bool WorkspacePool::has_captured() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(entries_, [](const Entry& each) { return each.key[2] != 0; });
}

}  // namespace ktune::detail
