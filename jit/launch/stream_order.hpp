#pragma once

#include <ktune/device.hpp>
#include <optional>
#include <vector>

namespace ktune::detail {

struct KnownStream {
  void* handle = nullptr;
  std::uint64_t id = 0;  ///< 0 if it cannot be told from other streams.
};

/// Puts the copies of a source's variables after the launches that wrote them and before those that
/// follow, on whichever streams. A stream may be destroyed at any time after its launch, so only
/// an event or a wait for the whole device can stand for it later. For one thread at a time.
class StreamOrder {
 public:
  /// `capture` identifies the graph capture that the launches belong to, or is 0 if they run.
  StreamOrder(Device device, std::uint64_t capture);

  std::uint64_t capture() const { return capture_; }
  /// Whether every copy is complete.
  bool is_settled() const { return !copied_ || copied_->done(); }

  /// These two enclose a launch, together with its copies if it has any.
  void begin(KnownStream stream, bool copies);
  void end(KnownStream stream, bool copies, bool writes);

 private:
  /// A stream that has followed the last copy.
  struct Follower {
    std::uint64_t id;
    bool has_written = false;
    std::optional<Event> written;  ///< Its last write, unless no event was recorded for that.
  };

  Follower* find(KnownStream stream);
  void follow_writers(KnownStream stream);

  Device device_;
  std::uint64_t capture_;
  bool has_events_;
  std::optional<Event> copied_;
  std::vector<Follower> followers_;
  bool has_unlisted_writer_ = false;
  /// An event costs nearly as much as a launch, so writes get one only while they are likely to be
  /// awaited by another stream.
  int events_left_ = 0;
};

}  // namespace ktune::detail
