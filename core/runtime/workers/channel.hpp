#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace ktune::detail {

using Clock = std::chrono::steady_clock;

/// One end of the socket between ktune and a worker. It carries whole messages.
class Channel {
 public:
  /// The descriptor on which a worker finds its end.
  static constexpr int worker_descriptor = 3;

  explicit Channel(int socket) : socket_(socket) {}

  /// False if the other end has gone.
  bool send(std::string_view message) const;
  /// Whether a message, or the end, arrives within the time.
  bool wait(std::chrono::milliseconds time) const;
  /// Nothing if the other end has gone.
  std::optional<std::string> receive() const;

 private:
  int socket_;
};

}  // namespace ktune::detail
