#include "jit/launch/stream_order.hpp"

#include <algorithm>

#include "core/base/access.hpp"
#include "core/device/context.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_followers = 64;
constexpr int events_after_handover = 16;

/// A handle that is too small to be an address may mean another stream on each thread.
const void* key_of_stream(void* stream) {
  constexpr std::uintptr_t first_address = 4096;
  static constinit thread_local std::array<char, 4> own{};
  const auto number = reinterpret_cast<std::uintptr_t>(stream);
  return number == 0 || number >= first_address ? stream : &own[number % own.size()];
}

}  // namespace

StreamOrder::StreamOrder(Device device, std::uint64_t capture)
    : device_(std::move(device)),
      capture_(capture),
      has_events_(Access::state(device_)->plugin().record_event != nullptr) {}

StreamOrder::Follower* StreamOrder::find(void* stream) {
  const void* const key = key_of_stream(stream);
  for (Follower& follower : followers_) {
    if (follower.key == key) return &follower;
  }
  return nullptr;
}

void StreamOrder::begin(void* stream, bool copies) {
  if (!has_events_) {
    if (copies) device_.synchronize();
    return;
  }
  if (copied_ && find(stream) == nullptr) {
    if (capture_ == 0 && is_settled()) {
      copied_.reset();
    } else {
      Stream(device_, stream).wait(*copied_);
    }
  }
  if (copies) follow_writers(stream);
}

void StreamOrder::follow_writers(void* stream) {
  const Follower* const own = find(stream);
  bool must_wait = has_unlisted_writer_;
  for (const Follower& other : followers_) {
    if (&other == own || !other.has_written) continue;
    events_left_ = events_after_handover;
    if (other.written) Stream(device_, stream).wait(*other.written);
    must_wait = must_wait || !other.written;
  }
  if (must_wait) device_.synchronize();
}

void StreamOrder::end(void* stream, bool copies, bool writes) {
  if (!has_events_) return;
  if (copies) {
    copied_.emplace(Stream(device_, stream));
    followers_.assign(1, {key_of_stream(stream), true, copied_});
    has_unlisted_writer_ = false;
    return;
  }
  Follower* follower = find(stream);
  if (follower == nullptr) {
    if (capture_ == 0 && followers_.size() == most_followers) {
      has_unlisted_writer_ = has_unlisted_writer_ || writes;
      return;
    }
    follower = &followers_.emplace_back(Follower{key_of_stream(stream)});
  }
  if (!writes) return;
  follower->written.reset();
  if (!std::exchange(follower->has_written, true) || capture_ != 0 || events_left_ > 0) {
    events_left_ = std::max(events_left_ - 1, 0);
    follower->written.emplace(Stream(device_, stream));
  }
}

}  // namespace ktune::detail
