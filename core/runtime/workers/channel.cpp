#include "core/runtime/workers/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdint>

namespace ktune::detail {
namespace {

bool send_all(int socket, const char* data, std::size_t size) {
  while (size > 0) {
    // The application's handling of SIGPIPE is its own business.
    const ssize_t sent = ::send(socket, data, size, MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent <= 0) return false;
    data += sent;
    size -= sent;
  }
  return true;
}

bool receive_all(int socket, char* data, std::size_t size) {
  while (size > 0) {
    const ssize_t got = recv(socket, data, size, 0);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return false;
    data += got;
    size -= got;
  }
  return true;
}

}  // namespace

bool Channel::send(std::string_view message) const {
  const auto size = static_cast<std::uint32_t>(message.size());
  return send_all(socket_, reinterpret_cast<const char*>(&size), sizeof size) &&
         send_all(socket_, message.data(), message.size());
}

bool Channel::wait(std::chrono::milliseconds time) const {
  pollfd request{socket_, POLLIN, 0};
  return poll(&request, 1, static_cast<int>(time.count())) > 0;
}

std::optional<std::string> Channel::receive() const {
  std::uint32_t size = 0;
  if (!receive_all(socket_, reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
  std::string message(size, '\0');
  if (!receive_all(socket_, message.data(), size)) return std::nullopt;
  return message;
}

}  // namespace ktune::detail
