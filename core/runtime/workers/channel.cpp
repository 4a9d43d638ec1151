#include "core/runtime/workers/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdint>

namespace ktune::detail {

bool Channel::transfer(Direction direction, char* data, std::size_t size) const {
  const int flags = await_ ? MSG_DONTWAIT : 0;
  while (size > 0) {
    // The application's handling of SIGPIPE is its own business.
    const ssize_t done = direction == Direction::out
                             ? ::send(socket_, data, size, flags | MSG_NOSIGNAL)
                             : recv(socket_, data, size, flags);
    if (done > 0) {
      data += done;
      size -= done;
    } else if (done < 0 && errno == EAGAIN && await_) {
      await_(direction);
    } else if (done == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

bool Channel::send(std::string_view message) const {
  auto size = static_cast<std::uint32_t>(message.size());
  return transfer(Direction::out, reinterpret_cast<char*>(&size), sizeof size) &&
         transfer(Direction::out, const_cast<char*>(message.data()), message.size());
}

bool Channel::wait(std::chrono::milliseconds time, Direction direction) const {
  pollfd request{socket_, static_cast<short>(direction == Direction::in ? POLLIN : POLLOUT), 0};
  return poll(&request, 1, static_cast<int>(time.count())) > 0;
}

std::optional<std::string> Channel::receive() const {
  std::uint32_t size = 0;
  if (!transfer(Direction::in, reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
  std::string message(size, '\0');
  if (!transfer(Direction::in, message.data(), size)) return std::nullopt;
  return message;
}

}  // namespace ktune::detail
