#pragma once

#include <csignal>

namespace ktune::detail {

/// While it lives, a write of this thread's beyond `ulimit -f` fails with EFBIG. SIGXFSZ would
/// otherwise end the application.
class SizeLimitGuard {
 public:
  SizeLimitGuard();
  SizeLimitGuard(const SizeLimitGuard&) = delete;
  SizeLimitGuard& operator=(const SizeLimitGuard&) = delete;
  ~SizeLimitGuard();

 private:
  sigset_t signal_{};
  bool blocks_ = false;
};

}  // namespace ktune::detail
