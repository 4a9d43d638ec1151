#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>

namespace ktune::plugin {

/// Owns a file descriptor, which is negative if opening failed.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

  /// False, with the reason in errno, if the file is not open or does not take all the bytes.
  bool write_all(std::string_view bytes) const {
    if (number_ < 0) return false;
    // Beyond this limit, a write would end the process with SIGXFSZ.
    if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() > limit.rlim_cur) {
      errno = EFBIG;
      return false;
    }
    while (!bytes.empty()) {
      const ssize_t size = write(number_, bytes.data(), bytes.size());
      if (size < 0 && errno != EINTR) return false;
      if (size > 0) bytes.remove_prefix(static_cast<std::size_t>(size));
    }
    return true;
  }

  /// Reads to the end, or as far as it can.
  std::string read_all() const {
    std::string bytes;
    char chunk[16384];
    for (ssize_t size = 0; (size = read(number_, chunk, sizeof chunk)) != 0;) {
      if (size < 0 && errno != EINTR) break;
      if (size > 0) bytes.append(chunk, static_cast<std::size_t>(size));
    }
    return bytes;
  }

 private:
  int number_;
};

}  // namespace ktune::plugin
