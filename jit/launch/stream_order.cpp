#include "jit/launch/stream_order.hpp"

#include <algorithm>

#include "base/access.hpp"
#include "core/runtime/device/context.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_followers = 64;
constexpr int events_after_handover = 16;

}  // namespace

StreamOrder::StreamOrder(Device device, std::uint64_t capture)
    : device_(std::move(device)),
      capture_(capture),
      has_events_(Access::state(device_)->plugin().record_event != nullptr) {}

StreamOrder::Follower* StreamOrder::find(KnownStream stream) {
  if (stream.id == 0) return nullptr;
  for (Follower& follower : followers_) {
    if (follower.id == stream.id) return &follower;
  }
  return nullptr;
}

void StreamOrder::begin(KnownStream stream, bool copies) {
  if (!has_events_) {
    if (copies) device_.synchronize();
    return;
  }
  if (copied_ && find(stream) == nullptr) {
    if (capture_ == 0 && is_settled()) copied_.reset();
    if (copied_) Stream(device_, stream.handle).wait(*copied_);
  }
  if (copies) follow_writers(stream);
}

void StreamOrder::follow_writers(KnownStream stream) {
  const Follower* const own = find(stream);
  bool must_wait = has_unlisted_writer_;
  for (const Follower& other : followers_) {
    if (&other == own || !other.has_written) continue;
    events_left_ = events_after_handover;
    if (other.written) Stream(device_, stream.handle).wait(*other.written);
    must_wait = must_wait || !other.written;
  }
  if (!must_wait) return;
  events_left_ = events_after_handover;
  device_.synchronize();
}

void StreamOrder::end(KnownStream stream, bool copies, bool writes) {
  if (!has_events_) return;
  if (copies) {
    copied_.emplace(Stream(device_, stream.handle));
    followers_.assign(1, {stream.id, true, copied_});
    has_unlisted_writer_ = false;
    return;
  }
  Follower* follower = find(stream);
  if (follower == nullptr) {
    const bool is_worth_listing = stream.id != 0 || (writes && events_left_ > 0);
    if (capture_ == 0 && (!is_worth_listing || followers_.size() == most_followers)) {
      has_unlisted_writer_ = has_unlisted_writer_ || writes;
      return;
    }
    follower = &followers_.emplace_back(Follower{stream.id});
  }
  if (!writes) return;
  follower->written.reset();
  if (!std::exchange(follower->has_written, true) || capture_ != 0 || events_left_ > 0) {
    events_left_ = std::max(events_left_ - 1, 0);
    follower->written.emplace(Stream(device_, stream.handle));
  }
}

}  // namespace ktune::detail
