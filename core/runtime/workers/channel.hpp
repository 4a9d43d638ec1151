#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace ktune::detail {

using Clock = std::chrono::steady_clock;

/// One end of the socket between ktune and a worker. It carries whole messages.
class Channel {
 public:
  /// The descriptor on which a worker finds its end.
  static constexpr int worker_descriptor = 3;

  enum class Direction : bool { in, out };
  /// Returns once the socket is ready for more, or throws.
  using Await = std::function<void(Direction)>;

  /// Without `await`, sending and receiving wait for as long as they take.
  explicit Channel(int socket, Await await = {}) : socket_(socket), await_(std::move(await)) {}

  /// False if the other end has gone.
  bool send(std::string_view message) const;
  /// Whether the socket is ready, or the other end has gone, within the time.
  bool wait(std::chrono::milliseconds time, Direction direction = Direction::in) const;
  /// Nothing if the other end has gone.
  std::optional<std::string> receive() const;

 private:
  bool transfer(Direction direction, char* data, std::size_t size) const;

  int socket_;
  Await await_;
};

}  // namespace ktune::detail
