#pragma once

#include <cstdint>
#include <ktune/tuning.hpp>

#include "base/digest.hpp"
#include "base/files.hpp"

namespace ktune::detail {

/// The right to compile one key, among all the processes that share a cache. It only saves work:
/// nothing goes wrong if two compile at once.
///
/// The kernel frees the turn of a process that is killed. One that is stopped, or whose compiler is
/// stopped or idle, shows no signs of life, and the waiters then settle which of them compiles
/// instead.
class CompileLock {
 public:
  /// Waits at most `patience` for the turn. By then the key may be in the cache, so look again.
  CompileLock(const fs::path& database, const Digest& key, Seconds patience);
  CompileLock(const CompileLock&) = delete;
  CompileLock& operator=(const CompileLock&) = delete;
  ~CompileLock();

  /// Tells the waiters that the compile goes on.
  void show_life() const;

 private:
  bool wait_for(std::int64_t offset, Seconds patience) const;
  std::int64_t last_sign() const;

  Descriptor file_;
  std::int64_t sign_offset_;
};

}  // namespace ktune::detail
