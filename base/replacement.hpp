#pragma once

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <ktune/error.hpp>
#include <random>

#include "base/files.hpp"

namespace ktune::detail {

/// A file that takes another's place only when it is complete. It throws Failure.
template <class Failure>
class Replacement {
 public:
  explicit Replacement(fs::path destination, mode_t permissions = 0666)
      : destination_(std::move(destination)),
        // A process id is shared by threads, and by containers that have one disk.
        path_(fmt::format("{}.{:08x}.tmp", destination_.native(), std::random_device()())) {
    if (!Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions)))
      fail();
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() { unlink(path_.c_str()); }

  const fs::path& path() const { return path_; }
  void commit() const {
    const Descriptor file(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file || fsync(file.get()) != 0 || rename(path_.c_str(), destination_.c_str()) != 0) fail();
  }

 private:
  [[noreturn]] void fail() const {
    throw Failure(fmt::format("cannot write {}: {}", destination_.string(), system_reason()));
  }

  fs::path destination_;
  fs::path path_;
};

}  // namespace ktune::detail
