#pragma once

#include <cstdint>

#include "core/base/digest.hpp"
#include "core/base/files.hpp"

namespace ktune::detail {

/// The turn to compile one key, among all the processes that share a cache. It only saves work:
/// nothing goes wrong if two compile at once.
///
/// The kernel frees the turn of a process that is killed. One that is stopped no longer shows signs
/// of life, and the waiters then settle among themselves which of them compiles instead.
class Claim {
 public:
  /// Waits a bounded time for the turn. By then the key may be in the cache, so look again.
  Claim(const fs::path& database, const Digest& key);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  /// Tells the waiters that the compile goes on.
  void show_life() const;

 private:
  bool wait_for(std::int64_t offset) const;
  std::int64_t last_sign() const;

  Descriptor file_;
  std::int64_t sign_offset_;
};

}  // namespace ktune::detail
